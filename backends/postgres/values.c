#include "values.h"

#include "../sql/values.h"

#include <stdlib.h>
#include <string.h>

/* PostgreSQL counts microseconds from the year 2000, and its -infinity is CPMQ_NO_TIME. */
#define EPOCH_US INT64_C(946684800000000)

enum {
    OID_INFERRED = 0,
    OID_BOOLEAN = 16,
    OID_BIGINT = 20,
    OID_SMALLINT = 21,
    OID_INTEGER = 23,
    OID_TEXT = 25,
    OID_TEXT_ARRAY = 1009,
    OID_BIGINT_ARRAY = 1016,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184
};

/* ---- Parameters ---- */

static void add_integer(sql_buffer *to, int64_t number, size_t size)
{
    unsigned char bytes[sizeof number];

    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)((uint64_t)number >> (8 * (size - 1 - i)));
    cpmq_sql_add_bytes(to, bytes, size);
}

static void add_element(sql_buffer *to, const sql_value *element)
{
    if (element->is_null) {
        add_integer(to, -1, 4);
    } else if (cpmq_sql_is_number(element->type)) {
        add_integer(to, 8, 4);
        add_integer(to, element->number, 8);
    } else {
        size_t length = strlen(element->text);

        add_integer(to, (int64_t)length, 4);
        cpmq_sql_add_bytes(to, element->text, length);
    }
}

static Oid add_array(sql_buffer *to, const sql_value *array)
{
    bool of_numbers = cpmq_sql_is_number(array->type);

    add_integer(to, 1, 4); /* dimensions */
    add_integer(to, 1, 4); /* it may hold NULLs */
    add_integer(to, of_numbers ? OID_BIGINT : OID_TEXT, 4);
    add_integer(to, (int64_t)array->count, 4);
    add_integer(to, 1, 4); /* the first index */
    for (size_t i = 0; i < array->count; i++)
        add_element(to, &array->elements[i]);
    return of_numbers ? OID_BIGINT_ARRAY : OID_TEXT_ARRAY;
}

static bool is_time(sql_parameter parameter)
{
    return parameter == PARAM_FIRST_US || parameter == PARAM_AFTER_US ||
           parameter == PARAM_FROM_US || parameter == PARAM_UNTIL_US;
}

/* Returns the value's type. The server gives a time that of `created`, with a zone or without. */
static Oid add_value(sql_buffer *to, const sql_piece *piece, const sql_value *value)
{
    if (piece->kind == PIECE_ARRAY)
        return add_array(to, value);
    if (!cpmq_sql_is_number(value->type)) {
        cpmq_sql_add(to, value->is_null ? "" : value->text);
        return OID_TEXT;
    }

    bool time = is_time(piece->fields[0]);
    if (!value->is_null)
        add_integer(to, value->number - (time && value->number != CPMQ_NO_TIME ? EPOCH_US : 0), 8);
    return time ? OID_INFERRED : OID_BIGINT;
}

void cpmq_pg_parameters_add(pg_parameters *to, const sql_text *text, const sql_value *values)
{
    static const int binary = 1;

    for (size_t i = 0; i < text->marker_count; i++, to->count++) {
        size_t start = to->bytes.size;
        Oid type = add_value(&to->bytes, text->markers[i].piece, &values[i]);
        int length = values[i].is_null ? -1 : (int)(to->bytes.size - start);

        cpmq_sql_add_bytes(&to->types, &type, sizeof type);
        cpmq_sql_add_bytes(&to->lengths, &length, sizeof length);
        cpmq_sql_add_bytes(&to->formats, &binary, sizeof binary);
    }
}

enum { BUFFER_COUNT = 5 };

static sql_buffer *buffer_at(pg_parameters *p, size_t i)
{
    sql_buffer *buffers[BUFFER_COUNT] = {&p->types, &p->lengths, &p->formats, &p->values,
                                         &p->bytes};

    return buffers[i];
}

bool cpmq_pg_parameters_finish(pg_parameters *parameters)
{
    const char **values =
        (const char **)cpmq_sql_room(&parameters->values, parameters->count * sizeof *values);

    for (size_t i = 0; i < BUFFER_COUNT; i++)
        if (!values || !cpmq_sql_room(buffer_at(parameters, i), 0))
            return false;

    const int *lengths = (const int *)parameters->lengths.data;
    for (size_t i = 0, offset = 0; i < parameters->count; i++) {
        values[i] = lengths[i] < 0 ? NULL : parameters->bytes.data + offset;
        offset += lengths[i] < 0 ? 0 : (size_t)lengths[i];
    }
    return true;
}

void cpmq_pg_parameters_clear(pg_parameters *parameters)
{
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        sql_buffer *buffer = buffer_at(parameters, i);

        *buffer = (sql_buffer){.data = buffer->data, .capacity = buffer->capacity};
    }
    parameters->count = 0;
}

void cpmq_pg_parameters_free(pg_parameters *parameters)
{
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        free(buffer_at(parameters, i)->data);
}

/* ---- Results ---- */

static int64_t read_integer(const char *value, int length)
{
    const unsigned char *bytes = (const unsigned char *)value;
    uint64_t number = bytes[0] >= 0x80 ? UINT64_MAX : 0;

    for (int i = 0; i < length; i++)
        number = number << 8 | bytes[i];
    return (int64_t)number;
}

static int64_t since_1970(int64_t time_us)
{
    if (time_us == CPMQ_NO_TIME)
        return time_us;
    return time_us > INT64_MAX - EPOCH_US ? INT64_MAX : time_us + EPOCH_US;
}

static void read_column(const PGresult *result, int row, int column, sql_column *to)
{
    const char *value = PQgetvalue(result, row, column);
    int length = PQgetlength(result, row, column);

    to->text = NULL;
    to->is_number = false;
    if (length == 0 && PQgetisnull(result, row, column))
        return;
    switch (PQftype(result, column)) {
    case OID_BOOLEAN:
    case OID_SMALLINT:
    case OID_INTEGER:
    case OID_BIGINT:
        to->is_number = true;
        to->number = read_integer(value, length);
        break;
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
        to->is_number = true;
        to->number = since_1970(read_integer(value, length));
        break;
    default:
        to->text = value;
    }
}

bool cpmq_pg_visit_rows(const PGresult *result, sql_row_fn visit, void *user)
{
    sql_column columns[MAX_COLUMNS] = {0};
    int width = PQnfields(result) < MAX_COLUMNS ? PQnfields(result) : MAX_COLUMNS;

    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < width; column++)
            read_column(result, row, column, &columns[column]);
        if (!visit(user, columns))
            return false;
    }
    return true;
}
