/* The installed interface. It writes in the current folder. */
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "tensorutils.h"

static const float values[2][3] = {{1, 2, 3}, {4, 5, 300}};

static tensorutils_record *make_record(int row)
{
    tensorutils_record *record = tensorutils_record_new();
    tensorutils_tensor *key = tensorutils_tensor_from_string(row ? "second" : "first");
    tensorutils_tensor *x = tensorutils_tensor_new("f32", 1, (int64_t[]){3}, values[row]);
    CHECK(tensorutils_record_set(record, "key", key) == 0);
    CHECK(tensorutils_record_set(record, "x", x) == 0);
    tensorutils_tensor_free(key);
    tensorutils_tensor_free(x);
    return record;
}

static void write_file(const char *path, bool commits)
{
    tensorutils_writer *writer = tensorutils_writer_open(path);
    for (int row = 0; row < 2; row++) {
        tensorutils_record *record = make_record(row);
        CHECK(tensorutils_write(writer, record) == 0);
        tensorutils_record_free(record);
    }
    CHECK(!commits || tensorutils_writer_commit(writer) == 0);
    CHECK(!commits || tensorutils_writer_commit(writer) == -1);
    tensorutils_writer_close(writer);
    CHECK((access(path, F_OK) == 0) == commits);
}

static void check_files(void)
{
    write_file("dropped.npys", false);
    write_file("kept.npys", true);
    CHECK(tensorutils_run("tbatch --size 2 kept.npys | tcast f64 -o b.npys", NULL, NULL, NULL) ==
          0);
    tensorutils_reader *reader = tensorutils_reader_open("b.npys");
    tensorutils_record *record = NULL;
    tensorutils_record *none = NULL;
    CHECK(tensorutils_read(reader, &record) == 1 && tensorutils_read(reader, &none) == 0);
    tensorutils_reader_close(reader);

    CHECK(strcmp(tensorutils_record_name(record, 1), "x") == 0);
    CHECK(!tensorutils_record_name(record, 2));
    const tensorutils_tensor *x = tensorutils_record_get(record, NULL);
    CHECK(strcmp(tensorutils_tensor_type(x), "f64") == 0 && tensorutils_tensor_rank(x) == 2);
    CHECK(tensorutils_tensor_shape(x)[0] == 2 && tensorutils_tensor_shape(x)[1] == 3);
    const tensorutils_tensor *keys = tensorutils_record_get(record, "key");
    CHECK(tensorutils_tensor_item_size(keys) == 6);
    CHECK(memcmp(tensorutils_tensor_data(keys), "first\0second", 12) == 0);

    CHECK(tensorutils_record_set(record, NULL, x) == 0 && !tensorutils_record_name(record, 1));
    CHECK(((const double *)tensorutils_tensor_data(tensorutils_record_get(record, "x")))[5] == 300);
    tensorutils_record_free(record);
}

typedef struct {
    int given;
    int sum;
} tally;

static int give(void *context, tensorutils_record **record)
{
    tally *counts = context;
    if (counts->given == 2)
        return 0;
    *record = make_record(counts->given++);
    return 1;
}

static int add_up(void *context, const tensorutils_record *record)
{
    const tensorutils_tensor *x = tensorutils_record_get(record, "x");
    for (int i = 0; x && i < 3; i++)
        ((tally *)context)->sum += ((const uint8_t *)tensorutils_tensor_data(x))[i];
    return x ? 0 : -1;
}

static void check_run(const char *pipeline, int status, int sum, const char *cause)
{
    tally counts = {0};
    CHECK(tensorutils_run(pipeline, give, add_up, &counts) == status && counts.sum == sum);
    CHECK(!cause || strstr(tensorutils_error(), cause));
}

static int give_then_fail(void *context, tensorutils_record **record)
{
    return give(context, record) == 1 ? 1 : -1;
}

static void check_failures(void)
{
    tensorutils_record *record = NULL;
    CHECK(tensorutils_read(tensorutils_reader_open("absent"), &record) == -1);
    CHECK(strstr(tensorutils_error(), "absent: No such file"));
    CHECK(tensorutils_writer_commit(tensorutils_writer_open("x.unknown")) == -1);
    CHECK(strstr(tensorutils_error(), "x.unknown"));
    CHECK(!tensorutils_tensor_new("f24", 0, NULL, values) && strstr(tensorutils_error(), "f24"));
    CHECK(!tensorutils_tensor_new("f32", 17, (int64_t[17]){0}, values));
    CHECK(!tensorutils_tensor_new("f32", 1, (int64_t[]){-1}, values));

    tally counts = {0};
    CHECK(tensorutils_run("tcast f64 -o failed.npys", give_then_fail, NULL, &counts) == -1);
    CHECK(counts.given == 2 && access("failed.npys", F_OK) != 0);
}

int main(void)
{
    check_files();
    check_failures();
    check_run("tcast u8 --saturate", 0, 270, NULL);
    check_run("tcast u8 --skip-bad", 3, 6, NULL);
    check_run("tcast u8", -1, 6, "second: field x: the value 300");
    check_run("tfield --drop x", -1, 0, "no field 'x'");
    check_run("tcast u8 -o x.npy", -1, 0, "the sink cannot follow");
    check_run("cat", -1, 0, "not a tool");
    return 0;
}
