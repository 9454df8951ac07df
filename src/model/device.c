/* The device's own times, where the trace has them. */
#include "model/passes.h"

#include "base/words.h"

/* Records arrive nearly in order. They are sorted this many at a time, to find the time in which any ran. */
#define BATCH 262144U

struct reading {
    struct cs_model *model;
    CS_VECTOR(struct cs_interval) batch;
    uint64_t covered_ns;
    uint64_t *by_subject;
};

static int compare_intervals(const void *left, const void *right)
{
    return CS_COMPARE(((const struct cs_interval *)left)->start_ns, ((const struct cs_interval *)right)->start_ns);
}

static void add_batch(struct reading *reading)
{
    struct cs_model *model = reading->model;

    CS_SORT(reading->batch, compare_intervals);
    CS_EACH(busy, reading->batch) {
        uint64_t start_ns = MAX(busy->start_ns, reading->covered_ns);
        uint64_t busy_ns = cs_excess(MIN(busy->end_ns, model->last_work_ns), start_ns);
        model->device.steady_busy_ns += busy_ns;
        model->windows[cs_window_at(model, start_ns)].device_busy_ns += busy_ns;
        reading->covered_ns = MAX(reading->covered_ns, busy->end_ns);
    }
    reading->batch.count = 0;
}

static void add_event(const struct cs_device_event *event, void *data)
{
    struct reading *reading = data;
    struct cs_device_time *device = &reading->model->device;

    device->known = true;
    if (event->activity == CS_DEVICE_KERNEL) {
        device->kernels++;
        device->kernel_ns += event->duration_ns;
        reading->by_subject[event->subject] += event->duration_ns;
    } else if (event->activity == CS_DEVICE_COPY) {
        device->copy_ns[event->direction] += event->duration_ns;
    }
    *CS_PUSH(reading->batch) = (struct cs_interval){event->start_ns, event->start_ns + event->duration_ns};
    if (reading->batch.count == BATCH)
        add_batch(reading);
}

void cs_read_device_time(struct cs_model *model)
{
    struct reading reading = {
        model, {0}, model->startup.end_ns, cs_alloc(model->trace->subjects.count, sizeof(uint64_t))};

    cs_each_device_event(model->trace, add_event, &reading);
    add_batch(&reading);
    CS_EACH(config, model->configs)
        if (config->key->subject) {
            config->device_ns = reading.by_subject[config->key->subject];
            reading.by_subject[config->key->subject] = 0;
        }
    /* CUPTI hands records over late, and a full or unfinished trace lacks the last of them. */
    model->device.covers_steady = model->device.known && model->trace->header.flags & CS_FILE_COMPLETE &&
                                  !(model->trace->header.flags & CS_FILE_FOLDED);
    free(reading.batch.items);
    free(reading.by_subject);
}
