/* Logging in, choosing the schema, and the rights on what set-up makes. */
#include "postgres_shared.h"

/* ---- Logging in ---- */

static void assert_login(fixture *f, const char *url, cpmq_status expected, const char *cause)
{
    cpmq *q;
    cpmq_status status = try_open_at(f, url, NULL, &q);

    assert_status(q, status, expected);
    assert_contains(cpmq_errmsg(q), cause);
    assert_null(strstr(cpmq_errmsg(q), "LOCATION"));
}

static void only_a_login_that_waiting_may_mend_is_disconnected(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    const char *user = make_user(f);

    assert_login(f, url_but(f, "password", "Pwd", "wrong"), CPMQ_ERR_DATABASE, "password");
    assert_login(f, url_as(f, "nobody"), CPMQ_ERR_DATABASE, "nobody");
    assert_login(f, url_but(f, "dbname", "Database", "nowhere"), CPMQ_ERR_DATABASE, "nowhere");
    plain_run(db, "ALTER ROLE %s CONNECTION LIMIT 0", user);
    assert_login(f, url_as(f, user), CPMQ_ERR_DISCONNECTED, "too many connections");
    plain_run(db, "ALTER ROLE %s NOLOGIN", user);
    assert_login(f, url_as(f, user), CPMQ_ERR_DATABASE, "not permitted");
}

static void a_wrong_password_is_final_through_pgbouncer_too(void **state)
{
    fixture *f = *state;

    fixture_locate(f, fixture_pooled_url(f));
    assert_login(f, url_but(f, "password", "Pwd", "wrong"), CPMQ_ERR_DATABASE, "authentication");
}

/* ---- Choosing the schema ---- */

static int64_t queue_tables(fixture *f)
{
    return plain_int(fixture_sql(f),
                     "SELECT count(*) FROM pg_tables WHERE tablename = 'oscpmqueue'");
}

static cpmq *set_up_in(fixture *f, const char *schema)
{
    make_schema(f, schema);

    cpmq *q = fixture_open(f, &(cpmq_options){.schema = schema});
    assert_ok(q, cpmq_setup(q));
    return q;
}

static void a_queue_in_another_schema_is_named_and_not_doubled(void **state)
{
    fixture *f = *state;

    put(set_up_in(f, "sysadm"), "A", 1);
    cpmq *q = fixture_open(f, NULL);
    assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "schema sysadm");
    assert_status(q, cpmq_setup(q), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "--schema");
    assert_int_equal(queue_tables(f), 1);

    /* To name the default schema is to choose it. */
    q = fixture_open(f, &(cpmq_options){.schema = "public"});
    assert_ok(q, cpmq_setup(q));
    assert_int_equal(queue_tables(f), 2);
    assert_empty(q, "A");
}

static void a_schema_that_is_missing_or_closed_is_named(void **state)
{
    fixture *f = *state;
    const char *user = make_user(f);

    set_up_in(f, "Sys Adm");
    cpmq *q = open_at(f, url_as(f, user), &(cpmq_options){.schema = "Sys Adm"});
    assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), text("GRANT USAGE ON SCHEMA \"Sys Adm\" TO %s", user));

    q = fixture_open(f, &(cpmq_options){.schema = "typo"});
    assert_status(q, cpmq_setup(q), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "typo does not exist");
}

/* ---- Rights ---- */

static void new_tables_are_granted_to_the_users_and_the_owner_of_cpmq_attempt(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    const char *users[] = {make_user(f), make_user(f)};

    plain_run(db, "DROP TABLE cpmq_setting, cpmq_activity");
    plain_run(db, "UPDATE cpmq_version SET version = 1");
    plain_run(db, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO %s, %s",
              users[0], users[1]);
    plain_run(db, "REVOKE ALL ON cpmq_attempt FROM %s", users[1]);
    plain_run(db, "ALTER TABLE cpmq_attempt OWNER TO %s", users[1]);

    cpmq *dba = fixture_open(f, NULL);
    assert_ok(dba, cpmq_setup(dba));
    for (size_t i = 0; i < COUNT(users); i++) {
        cpmq *q = open_at(f, url_as(f, users[i]), NULL);
        assert_ok(q, cpmq_pause(q, "A"));
        assert_string_equal(findings(q), "");
    }
    assert_int_equal(plain_int(db,
                               "SELECT has_table_privilege('%s', 'cpmq_setting', 'SELECT')::int",
                               make_user(f)),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BARE_TEST(only_a_login_that_waiting_may_mend_is_disconnected),
        BARE_TEST(a_wrong_password_is_final_through_pgbouncer_too),
        BARE_TEST(a_queue_in_another_schema_is_named_and_not_doubled),
        BARE_TEST(a_schema_that_is_missing_or_closed_is_named),
        TEST(new_tables_are_granted_to_the_users_and_the_owner_of_cpmq_attempt),
    };

    return run_on_targets(ON_BOTH_DRIVERS, tests, COUNT(tests));
}
