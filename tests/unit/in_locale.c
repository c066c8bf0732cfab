/* The library in a program whose locale, from the environment, has a decimal comma. It writes in
 * the current folder. */
#include <locale.h>
#include <string.h>

#include "check.h"
#include "tensorutils.h"

enum { RECORDS = 300 };

static bool prints_comma(void)
{
    char text[8];
    snprintf(text, sizeof text, "%.1f", 0.5);
    return strcmp(text, "0,5") == 0;
}

/* So many digits, and so small a number, are left to the C library. */
static const double value = 1.2345678901234567e-200;

static tensorutils_record *make_record(void)
{
    tensorutils_record *record = tensorutils_record_new();
    tensorutils_tensor *x = tensorutils_tensor_new("f64", 0, NULL, &value);
    CHECK(tensorutils_record_set(record, NULL, x) == 0);
    tensorutils_tensor_free(x);
    return record;
}

static double number_in(const tensorutils_record *record)
{
    const tensorutils_tensor *x = tensorutils_record_get(record, NULL);
    CHECK(x && strcmp(tensorutils_tensor_type(x), "f64") == 0 && tensorutils_tensor_rank(x) == 0);
    return *(const double *)tensorutils_tensor_data(x);
}

static void check_round_trip(const char *path)
{
    tensorutils_record *record = make_record();
    tensorutils_writer *writer = tensorutils_writer_open(path);
    CHECK(tensorutils_write(writer, record) == 0 && tensorutils_writer_commit(writer) == 0);
    tensorutils_writer_close(writer);
    tensorutils_record_free(record);

    tensorutils_reader *reader = tensorutils_reader_open(path);
    CHECK(tensorutils_read(reader, &record) == 1 && number_in(record) == value);
    tensorutils_reader_close(reader);
    tensorutils_record_free(record);
}

static int give(void *context, tensorutils_record **record)
{
    int *left = context;
    CHECK(prints_comma());
    if (*left == 0)
        return 0;
    --*left;
    *record = make_record();
    return 1;
}

static int take(void *context, const tensorutils_record *record)
{
    (void)context;
    CHECK(prints_comma() && number_in(record) == 2.75);
    return 0;
}

int main(void)
{
    CHECK(setlocale(LC_ALL, "") && prints_comma());
    check_round_trip("value.csv");
    check_round_trip("value.json");

    int left = RECORDS;
    CHECK(tensorutils_run("tmath -p a=0.25 'x + a + 2.5'", give, take, &left) == 0 && left == 0);
    CHECK(tensorutils_run("tmath -n 1.5 | tcast u8 --exact -o no.npy", NULL, NULL, NULL) == -1);
    CHECK(strstr(tensorutils_error(), "1.5") && prints_comma());
    return 0;
}
