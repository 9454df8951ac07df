#include "meter.h"

#include "record/clock.h"

#include <sys/resource.h>

#define DISK_BLOCK_BYTES 512

/* While a thread leaves the disk alone, a reading serves for this long. */
#define FRESH_NS (20 * CS_MS)

/* Returns what was used since the last reading. */
static struct cs_usage take_reading(struct cs_meter *meter)
{
    struct cs_usage before = meter->last;
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    meter->last = (struct cs_usage){cs_clock_ns(CLOCK_THREAD_CPUTIME_ID), (uint64_t)usage.ru_majflt,
                                    (uint64_t)usage.ru_inblock * DISK_BLOCK_BYTES};
    meter->last_ns = cs_now_ns();
    meter->unread_gaps_ns = 0;
    struct cs_usage used = {meter->last.cpu_ns - before.cpu_ns, meter->last.major_faults - before.major_faults,
                            meter->last.read_bytes - before.read_bytes};
    meter->disk_is_idle = !used.major_faults && !used.read_bytes;
    return used;
}

bool cs_meter_pass_gap(struct cs_meter *meter, uint64_t gap_ns, uint64_t now_ns)
{
    if (meter->disk_is_idle && now_ns < meter->last_ns + FRESH_NS) {
        meter->unread_gaps_ns += gap_ns;
        return false;
    }
    take_reading(meter);
    return true;
}

/* Any wait that may have fallen in an unread gap is not held against the call. */
struct cs_usage cs_meter_charge(struct cs_meter *meter, uint64_t duration_ns)
{
    uint64_t before_ns = meter->last_ns + meter->unread_gaps_ns;
    struct cs_usage used = take_reading(meter);

    used.cpu_ns = cs_excess(duration_ns, cs_excess(meter->last_ns, before_ns + used.cpu_ns));
    return used;
}
