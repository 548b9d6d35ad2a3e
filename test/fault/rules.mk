# What happens when things go wrong. Each file with a main() is a program.
include test/support/rules.mk

FAULT := $(BUILD)/test/fault
FAULT_WORKERS := $(addprefix $(FAULT)/,runtime crashes forks refusals servers)
FAULT_SWEEPS := $(addprefix $(FAULT)/,allocations calls cuts)
FAULT_TESTS := $(FAULT_WORKERS) $(FAULT_SWEEPS)

$(FAULT_TESTS): $(FAULT)/%: $(BUILD)/obj/test/fault/%.o $(HARNESS) $(ARCHIVES)
	$(LINK_TEST) $(WRAPPED:%=-Wl,--wrap=%)

$(FAULT_WORKERS): $(call objects,test/worker/workload.c)
$(FAULT_SWEEPS): $(call objects,$(patsubst %,test/fault/%.c,operations failing_backend failing_alloc scenario))
$(FAULT_SWEEPS): private WRAPPED := malloc calloc realloc strdup strndup free open_memstream \
	fdopen iconv_open pipe2 pthread_create

FAULT_RUN := @$(WITH_SERVERS) postgres mariadb -- test/fault/side-by-side.sh

.PHONY: check-fault check-fault-sweeps check-fault-threads check-pgbouncer

# The sweep of allocations is long, and finds most under ASan, so it runs only there.
check-fault: $(filter-out %/allocations,$(FAULT_TESTS))
	$(FAULT_RUN) $^

check-fault-sweeps: $(FAULT)/runtime $(FAULT)/allocations $(FAULT)/cuts
	$(FAULT_RUN) $^
check-fault-threads: $(FAULT)/runtime $(FAULT)/crashes
	$(FAULT_RUN) $^

check-pgbouncer: $(BUILD)/test/conformance $(FAULT)/runtime
	@$(WITH_SERVERS) postgres pgbouncer -- test/fault/pooled.sh $^

CHECKS += check-fault $(if $(filter postgres,$(BACKENDS)),check-pgbouncer)
ASAN_CHECKS += check-fault-sweeps
TSAN_CHECKS += check-fault-threads
