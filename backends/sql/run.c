#include "run.h"

#include "template.h"
#include "transaction.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum { BULK_ROWS = 17, UNPADDED_ROWS = 24 };

static const sql_args no_args;

typedef struct call {
    sql_conn *conn;
    sql_statement statement;
    const sql_args *args;
    sql_row_fn visit;
    void *user;
    bool atomic; /* begin a transaction before the first of several runs */

    bool began, without_hints, saw_row, stopped;
} call;

cpmq_status cpmq_sql_no_memory(const sql_conn *conn)
{
    return cpmq_error_set(conn->endpoint->error, CPMQ_ERR_NO_MEMORY, NULL, "out of memory");
}

/* ---- Texts ---- */

static bool has_ascii_guids(const sql_rows *rows)
{
    sql_args row = {0};

    for (size_t i = 0; i < rows->count; i++) {
        cpmq_sql_read_row(rows, i, &row);
        if (row.guid && !cpmq_sql_is_ascii(row.guid))
            return false;
    }
    return true;
}

static uint64_t conditions_of(const call *c, const sql_template *template)
{
    const sql_conn *conn = c->conn;
    uint64_t holding = conn->conditions | (c->without_hints ? 0 : IF_HINTS) |
                       (conn->endpoint->borrowed ? IF_BORROWED : 0) |
                       (conn->in_host ? IF_IN_HOST : 0);

#define TEST_PARAMETER(name, NAME) holding |= (uint64_t)(c->args->name != 0) * IF_##NAME;
    EACH_TESTED_PARAMETER(TEST_PARAMETER)
    if (c->args->rows.count >= BULK_ROWS)
        holding |= IF_BULK;
    if (template->conditions & IF_ASCII_LIST && c->args->rows.count > 1 &&
        has_ascii_guids(&c->args->rows))
        holding |= IF_ASCII_LIST;
    return holding & template->conditions;
}

static void free_texts(sql_conn *conn, sql_text **list)
{
    while (*list) {
        sql_text *text = *list;

        *list = text->next;
        if (text->prepared)
            conn->driver->release(conn, text);
        free(text->sql);
        free(text->markers);
        free(text);
    }
}

/* Finds a text in the list, or adds it. */
static sql_text *text_in(sql_text **list, const call *c, const sql_template *template,
                         uint64_t conditions, size_t length)
{
    sql_text *text;

    for (text = *list; text; text = text->next)
        if (text->template == template && text->conditions == conditions && text->length == length)
            return text;
    text = malloc(sizeof *text);
    if (!text)
        return NULL;
    *text = (sql_text){.statement = c->statement,
                       .once = template->once,
                       .template = template,
                       .conditions = conditions,
                       .length = length,
                       .next = *list};
    if (cpmq_sql_expand(text, c->conn->driver->markers, c->args))
        return *list = text;
    free(text);
    return NULL;
}

static size_t max_rows_of(const sql_conn *conn, const sql_template *template)
{
    size_t most = template->max_rows ? template->max_rows : conn->dialect->max_rows;

    return most ? most : SIZE_MAX;
}

/* The text for as many as it can take of `count` rows. That for one row tells how it takes them. */
static sql_text *text_for_rows(sql_text **list, const call *c, const sql_template *template,
                               size_t count, size_t most)
{
    uint64_t conditions = conditions_of(c, template);
    sql_text *text = text_in(list, c, template, conditions, 1);
    size_t length = 1;

    if (!text || !text->repeats || text->row_by_row || count <= 1)
        return text;
    while (length < count)
        length *= 2;
    return text_in(list, c, template, conditions | IF_SEVERAL, length < most ? length : most);
}

sql_text *cpmq_sql_text_for(sql_conn *conn, sql_statement statement, const sql_args *args,
                            bool hints)
{
    call c = {.conn = conn, .statement = statement, .args = args, .without_hints = !hints};
    size_t count = args->rows.count;

    /* On a hot path each row of padding costs time, so a short list gets a text of its own. */
    return text_for_rows(&conn->texts[statement], &c, conn->dialect->statements[statement], count,
                         count <= UNPADDED_ROWS ? count : SIZE_MAX);
}

void cpmq_sql_release(sql_conn *conn)
{
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        free_texts(conn, &conn->texts[i]);
    free(conn->values.data);
    free(conn->strings.data);
    conn->values = conn->strings = (sql_buffer){0};
}

/* ---- Running ---- */

static bool pass_on(void *user, sql_column *columns)
{
    call *c = user;

    c->stopped = !c->visit(c->user, columns);
    return !c->stopped;
}

static bool note_row(void *user, sql_column *columns)
{
    (void)columns;
    ((call *)user)->saw_row = true;
    return false;
}

static cpmq_status run_text(call *c, sql_text *text, const sql_rows *rows)
{
    sql_conn *conn = c->conn;
    const sql_value *values = cpmq_sql_values(conn, text, c->args, rows);
    sql_row_fn visit = text->template->is_guard ? note_row : c->visit ? pass_on : NULL;

    conn->changed = 0;
    return values ? conn->driver->run(conn, text, values, visit, c) : cpmq_sql_no_memory(conn);
}

static cpmq_status begin_once(call *c)
{
    if (!c->atomic || c->began)
        return CPMQ_OK;

    cpmq_status status = cpmq_sql_begin(c->conn);
    c->began = status == CPMQ_OK;
    return status;
}

/* Runs one template over the whole list, in as many pieces as that takes. */
static cpmq_status run_template(call *c, sql_text **list, const sql_template *template)
{
    sql_conn *conn = c->conn;
    sql_rows left = c->args->rows;
    size_t most = max_rows_of(conn, template);
    sql_text *text = NULL;
    int64_t changed = 0;

    while (!c->stopped) {
        conn->cause = CAUSE_OTHER;
        if (!text || !text->row_by_row)
            text = text_for_rows(list, c, template, left.count, most);
        if (!text)
            return cpmq_sql_no_memory(conn);

        sql_rows rows = left;
        size_t room = text->row_by_row ? 1 : text->takes_list ? most : SIZE_MAX;
        rows.count = left.count < room ? left.count : room;

        cpmq_status status = rows.count < left.count ? begin_once(c) : CPMQ_OK;
        if (status == CPMQ_OK)
            status = run_text(c, text, &rows);
        /* A queue whose index is missing is slow, but it works. */
        if (status != CPMQ_OK && conn->cause == CAUSE_NO_INDEX && text->conditions & IF_HINTS) {
            c->without_hints = true;
            text = NULL;
            continue;
        }
        if (status != CPMQ_OK)
            return status;
        changed += conn->changed > 0 ? conn->changed : 0;
        left.count -= rows.count;
        if (left.count == 0)
            break;
        left.elements = (const char *)left.elements + rows.count * left.element_size;
    }
    conn->changed = changed;
    return CPMQ_OK;
}

static cpmq_status run_block(call *c, const sql_template *template)
{
    sql_conn *conn = c->conn;
    cpmq_status status = CPMQ_OK;

    if (!c->args)
        c->args = &no_args;
    conn->changed = 0;
    if (template && (template->next || conn->driver->always_begin))
        status = begin_once(c);
    for (; template && status == CPMQ_OK; template = template->next) {
        sql_text *unkept = NULL;

        c->saw_row = false;
        status = run_template(c, template->once ? &unkept : &conn->texts[c->statement], template);
        free_texts(conn, &unkept);
        if (template->is_guard && !c->saw_row)
            break;
    }
    if (!c->began)
        return status;

    int64_t changed = conn->changed;
    status = cpmq_sql_finish(conn, status);
    conn->changed = changed;
    return status;
}

cpmq_status cpmq_sql_query(sql_conn *conn, sql_statement statement, const sql_args *args,
                           sql_row_fn visit, void *user)
{
    return run_block(&(call){conn, statement, args, visit, user, .atomic = false},
                     conn->dialect->statements[statement]);
}

cpmq_status cpmq_sql_change(sql_conn *conn, sql_statement statement, const sql_args *args,
                            sql_row_fn visit, void *user)
{
    return run_block(&(call){conn, statement, args, visit, user, .atomic = true},
                     conn->dialect->statements[statement]);
}

cpmq_status cpmq_sql_run_step(sql_conn *conn, const sql_template *step, sql_row_fn visit,
                              void *user)
{
    return run_block(&(call){conn, STATEMENT_COUNT, NULL, visit, user, .atomic = false}, step);
}

static bool read_answer(void *answer, sql_column *columns)
{
    *(int64_t *)answer = cpmq_sql_integer(&columns[0], 0);
    return false;
}

cpmq_status cpmq_sql_ask(sql_conn *conn, sql_statement statement, const sql_args *args,
                         int64_t *answer)
{
    *answer = 0;
    return cpmq_sql_query(conn, statement, args, read_answer, answer);
}
