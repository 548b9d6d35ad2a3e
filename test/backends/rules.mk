# What is particular to one backend. Each BACKEND_TOPIC.c has a main() and becomes the program
# $(BUILD)/test/backends/BACKEND_TOPIC. The exception is BACKEND_shared.c, which is linked into
# all the programs of its backend. `make check-BACKEND` runs them.
include test/support/rules.mk

servers_postgres := postgres
servers_odbc := postgres mariadb

define backend_checks
$1_TESTS := $$(patsubst %.c,$(BUILD)/%,$$(filter-out %_shared.c,$$(wildcard test/backends/$1_*.c)))

$$($1_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,test/backends/$1_shared.c) \
		$(HARNESS) $(ARCHIVES)
	$$(LINK_TEST)

.PHONY: check-$1
check-$1: $$($1_TESTS)
	@$(WITH_SERVERS) $(servers_$1) -- test/support/run-each.sh $$^

CHECKS += check-$1
ASAN_CHECKS += check-$1
endef

$(foreach backend,$(BACKENDS),$(eval $(call backend_checks,$(backend))))

$(BUILD)/test/backends/postgres_indexes: $(call objects,test/upgrade/database.c)

# Valgrind sees inside the drivers, which the sanitizers do not.
ifneq ($(filter odbc,$(BACKENDS)),)
.PHONY: check-odbc-valgrind
check-odbc-valgrind: $(BUILD)/test/backends/odbc_calls
	@CPMQ_TEST_FILTER='*prepared_once' $(WITH_SERVERS) $(servers_odbc) -- valgrind --quiet \
		--leak-check=full --errors-for-leak-kinds=definite --show-leak-kinds=definite \
		--keep-debuginfo=yes --suppressions=test/valgrind.supp --error-exitcode=1 $<

CHECKS += check-odbc-valgrind
endif

# Debian has no MySQL, so this is no part of `check`. CPMQ_TEST_MYSQL_PREFIX must name a folder
# with bin/mysqld and lib/libmyodbc*w.so.
MYSQL_TESTS := $(patsubst %,$(BUILD)/test/backends/odbc_%,calls connecting cuts mariadb plans)

.PHONY: check-mysql check-mysql-conformance check-mysql-backend
check-mysql: check-mysql-conformance check-mysql-backend

check-mysql-conformance: $(BUILD)/test/conformance
	@$(WITH_SERVERS) mysql -- sh -c 'CPMQ_TEST_DB=$$CPMQ_TEST_ODBC_MYSQL exec $<'

check-mysql-backend: $(MYSQL_TESTS)
	@$(WITH_SERVERS) mysql -- test/support/run-each.sh $^
