# `make help` lists the targets; docs/dev/building.md explains them.

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# What can be built depends on what is installed, and make finds that out while it reads this file.
# So `make setup GOAL...` installs what those goals need, and then starts afresh.
GOALS := $(filter-out setup,$(MAKECMDGOALS))

PACKAGES_build := gcc libc6-dev pkg-config libsqlite3-dev libpq-dev unixodbc-dev \
	libjansson-dev libunistring-dev
PACKAGES_drivers := odbc-postgresql odbc-mariadb libsqliteodbc
PACKAGES_demo := $(if $(filter odbc:%,$(value DB)),$(PACKAGES_drivers))
PACKAGES_check := $(PACKAGES_demo) $(PACKAGES_drivers) libcmocka-dev postgresql pgbouncer \
	mariadb-server-core mariadb-client-core galera-4 sqlite3 valgrind jq procps g++ cmake \
	zlib1g-dev patch python3
PACKAGES_lint := libcmocka-dev clang-format clang-tidy shellcheck mandoc gawk flake8 mypy prometheus \
	$(if $(shell command -v npm),,npm)
PACKAGES_check-clang := clang
PACKAGES_coverage := $(PACKAGES_check) gcovr
PACKAGES_torture := $(PACKAGES_check)
PACKAGES_bench := $(PACKAGES_check)
PACKAGES_fuzz := clang libclang-rt-dev libcmocka-dev

# A part of `check` needs what `check` does.
packages_for = $(or $(PACKAGES_$1),$(if $(filter check-%,$1),$(PACKAGES_check)))
PACKAGES := $(sort $(foreach goal,build $(or $(GOALS),check),$(call packages_for,$(goal))))

.PHONY: $(MAKECMDGOALS)
unexport DIR SEARCH DB
setup:
	@.ci/install-packages $(PACKAGES)
	$(if $(GOALS),@$(MAKE) --no-print-directory $(GOALS))
$(GOALS): setup
	@:

else

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
AWK ?= awk
GENERATED := $(BUILD)/generated

package_sqlite := sqlite3
package_postgres := libpq
package_odbc := odbc
macro_sqlite := WITH_SQLITE
macro_postgres := WITH_POSTGRES
macro_odbc := WITH_ODBC

# $(call installed,PKG-CONFIG-PACKAGE...) is empty unless all are there.
installed = $(shell $(PKG_CONFIG) --exists $1 2>/dev/null && echo yes)

ALL_BACKENDS := sqlite postgres odbc
ifeq ($(origin BACKENDS),undefined)
BACKENDS := $(strip $(foreach b,$(ALL_BACKENDS),$(if $(call installed,$(package_$b)),$b)))
LEFT_OUT := $(filter-out $(BACKENDS),$(ALL_BACKENDS))
endif
DRIVERS := $(foreach b,$(BACKENDS),$(or $(package_$b),$(error BACKENDS: no backend is named $b)))
DRIVER_CFLAGS := $(if $(DRIVERS),$(shell $(PKG_CONFIG) --cflags $(DRIVERS)))
DRIVER_LIBS := $(if $(DRIVERS),$(shell $(PKG_CONFIG) --libs $(DRIVERS)))

ALL_CPPFLAGS = -Iinclude -I$(GENERATED) -D_POSIX_C_SOURCE=200809L \
	$(foreach b,$(BACKENDS),-D$(macro_$b)) $(DRIVER_CFLAGS) $(CPPFLAGS)
WARNINGS := -Wall -Wextra -Wconversion
ALL_CFLAGS = -std=c11 $(WARNINGS) -pthread -fPIC -fvisibility=hidden $(CFLAGS)

# In front of a command, $(call brief,TEXT) shows the text in its place. V=1 shows the command.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
brief = $(if $(V),,@$(if $(SILENT),,echo '  $1';))

# $(call objects,SOURCES...), where a source may be a pattern.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))

# A program lists its objects and $(ARCHIVES) as prerequisites, and runs $(LINK).
ARCHIVES := $(BACKENDS:%=$(BUILD)/libcpmq-%.a) $(BUILD)/libcpmq.a
LINK = $(call brief,LD $@) mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^) $(DRIVER_LIBS) $(LDLIBS)

VERSION := $(shell sed -n 's/.*define CPMQ_VERSION "\(.*\)"/\1/p' include/cpmq.h)
SOVERSION := 0
LIBRARIES := cpmq $(BACKENDS:%=cpmq-%)
SHARED := $(LIBRARIES:%=$(BUILD)/lib%.so)

.PHONY: all libs clean help
.DELETE_ON_ERROR:

all: libs
libs: $(ARCHIVES) $(SHARED)
	$(if $(LEFT_OUT),@echo "Built without: $(LEFT_OUT). 'make setup' installs what is missing.")

# The .sql files become C: one header of names, and a table for each file that declares a dialect.
SQL_SOURCES := $(sort $(wildcard backends/*/*.sql backends/*/*/*.sql))
SQL_DIALECTS := $(shell grep -l '^-- dialect: ' $(SQL_SOURCES))
SQL_GENERATOR := backends/sql/generate.awk
SQL_NAMES := $(GENERATED)/sql_names.h

# The header is replaced only if it differs, so that editing a statement recompiles little.
$(SQL_NAMES): $(SQL_NAMES).new
	@cmp -s $< $@ || cp $< $@
$(SQL_NAMES).new: $(SQL_GENERATOR) $(SQL_SOURCES)
	@mkdir -p $(@D)
	$(call brief,SQL $(SQL_NAMES)) $(AWK) -f $< -v output=names $(SQL_SOURCES) >$@

$(SQL_DIALECTS:%=$(GENERATED)/%.c): $(GENERATED)/%.c: % $(SQL_GENERATOR) $(SQL_SOURCES)
	@mkdir -p $(@D)
	$(call brief,SQL $<) $(AWK) -f $(SQL_GENERATOR) -v output=dialect $< >$@

$(BUILD)/obj/%.sql.o: $(GENERATED)/%.sql.c $(SQL_NAMES)
	@mkdir -p $(@D)
	$(call brief,CC $<) $(CC) -iquote . $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Programs are compiled for a set of backends, so another set makes every object stale.
BACKENDS_STAMP := $(BUILD)/obj/with$(subst $() ,,$(sort $(BACKENDS:%=-%))).stamp
$(BACKENDS_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/with*.stamp && touch $@

$(BUILD)/obj/%.o: %.c $(BACKENDS_STAMP) | $(SQL_NAMES)
	@mkdir -p $(@D)
	$(call brief,CC $<) $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libcpmq.a $(BUILD)/libcpmq.so: $(call objects,lib/*.c lib/*/*.c)

define backend_rules
$(BUILD)/libcpmq-$1.a $(BUILD)/libcpmq-$1.so: \
	$(call objects,backends/$1/*.c backends/$1/*/*.c backends/sql/*.c) \
	$(patsubst %,$(BUILD)/obj/%.o,$(filter backends/$1/%,$(SQL_DIALECTS)))
$(BUILD)/libcpmq-$1.so: $(BUILD)/libcpmq.so
$(BUILD)/libcpmq-$1.so: private NEEDS = -L$(BUILD) -lcpmq $$(shell $(PKG_CONFIG) --libs $(package_$1))
endef
$(foreach b,$(BACKENDS),$(eval $(call backend_rules,$b)))

$(ARCHIVES):
	$(call brief,AR $@) rm -f $@ && $(AR) rcs $@ $^

# The link under its soname lets a program run against the build directory.
$(SHARED): $(BUILD)/lib%.so: pkgconfig/%.map
	$(call brief,LD $@) $(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F).$(SOVERSION) \
		-Wl,--version-script=$< -o $@ $(filter %.o,$^) $(NEEDS) $(LDLIBS)
	@ln -sf $(@F) $@.$(SOVERSION)

clean:
	rm -rf $(BUILD)

define HELP
make setup [GOAL...]  install the Debian packages that the goals need, then make them
make                  the libraries, cpmqctl and the examples, in $(BUILD)/
make libs             the libraries alone
make demo             index a directory through the queue: DIR=, SEARCH=, DB=
make check            the tests, on throw-away servers
make check-PART       $(sort $(CHECKS:check-%=%))
make check-asan       the tests under AddressSanitizer and UBSan
make check-tsan       the threaded tests under ThreadSanitizer
make check-clang      build and install with clang
make coverage         line coverage of lib/ and backends/; fails under $(COVERAGE_FLOOR)%
make torture          kill workers, servers and connections, and check the history
make fuzz             run libFuzzer on the parsers
make bench            measure against other queues
make lint, format     check the sources; lay them out
make install          PREFIX=$(PREFIX), DESTDIR=; also install-libs and uninstall
make dist             $(TARBALL)
make clean

Variables: BACKENDS="$(BACKENDS)", BUILD, CC, CFLAGS, CPPFLAGS, LDFLAGS, V=1
endef

help:
	@:$(info $(HELP))

include $(wildcard examples/*/rules.mk) pkgconfig/install.mk
include $(wildcard test/*/rules.mk) test/rules.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
