/* Samples as the sampler writes them, read back and turned into moments. The property tests are seeded. */
#include "host/host.h"
#include "sampler/log.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TICKS 300
#define TICK_NS (10 * CS_MS)

enum { SHELL = 1, HELPER, SIBLING, FIRST_CHILD, LAST_CHILD = FIRST_CHILD + 2 };

static struct cs_samples read_back(struct cs_log *log)
{
    const size_t start = sizeof(struct cs_samples_header);
    struct cs_samples samples;

    cs_samples_read(&samples, log->pending.items + start, log->pending.count - start);
    assert_false(samples.is_damaged);
    free(log->pending.items);
    cs_map_free(&log->texts);
    cs_map_free(&log->frames);
    return samples;
}

/* Returns its number, which is its thread's too. */
static uint32_t add_process(struct cs_log *log, uint32_t pid, uint32_t parent, const char *name)
{
    uint32_t process = cs_log_process(log, pid, parent);

    cs_log_program(log, process, name, strcmp(name, "python") ? CS_SIGHT_NATIVE : CS_SIGHT_PYTHON);
    return cs_log_thread(log, process, pid);
}

static void a_process_is_found_by_its_own_pid_and_no_other(void **unused)
{
    struct cs_log log;

    (void)unused;
    cs_log_start(&log, "run");
    cs_log_tick(&log, CS_SECOND);
    for (uint32_t i = 1; i < 20; i++)
        add_process(&log, 10 * i, 0, "sh");
    struct cs_samples samples = read_back(&log);
    for (uint32_t pid = 0; pid < 200; pid++)
        assert_int_equal(cs_sampled_process_of(&samples, &(struct cs_trace){.header.pid = pid}),
                         pid % 10 ? 0 : pid / 10);
    cs_samples_free(&samples);
}

static void each_name_is_masked_even_where_that_makes_it_longer(void **unused)
{
    static const char *const names[] = {"a hunter2", "sh", "b q q q q q q", "a hunter2"};
    static const char *const masked[] = {"a ***", "sh", "b *** *** *** *** *** ***", "a ***"};
    struct cs_log log;

    (void)unused;
    cs_log_start(&log, "run");
    for (uint32_t i = 0; i < CS_COUNT(names); i++)
        add_process(&log, 1 + i, 0, names[i]);
    struct cs_samples samples = read_back(&log);
    for (size_t i = 0; i < CS_COUNT(names); i++)
        assert_string_equal(cs_sampled_text(&samples, samples.processes.items[1 + i].name), masked[i]);
    cs_samples_free(&samples);
}

static size_t any_below(uint64_t *seed, size_t count)
{
    *seed = cs_mix(*seed, 1);
    return *seed % count;
}

static uint32_t add_frame(struct cs_log *log, uint32_t caller, const char *path, const char *function, uint64_t line)
{
    struct cs_logged_frame frame = {
        .place = cs_log_text(log, path), .function = cs_log_text(log, function), .position = line};

    return cs_log_frame(log, caller, frame);
}

static struct cs_samples any_run(uint64_t seed)
{
    static const enum cs_state states[] = {CS_RUNNING, CS_RUNNING,  CS_TORN,      CS_ASLEEP,
                                           CS_ON_LOCK, CS_ON_CHILD, CS_ON_SOCKET, CS_ON_PIPE};
    struct cs_log log;

    cs_log_start(&log, "run");
    uint32_t own = add_frame(&log, 0, "/app/job.py", "main", 1);
    const uint32_t frames[] = {
        0,
        own,
        add_frame(&log, own, "/app/job.py", "step", 2),
        add_frame(&log, own, "/site-packages/torch/_inductor/compile_fx.py", "compile_fx", 1),
        add_frame(&log, own, "/site-packages/torch/distributed/distributed_c10d.py", "init_process_group", 1),
    };
    /* Only some runs have pipes, and only some have ranks. */
    size_t state_count = CS_COUNT(states) - any_below(&seed, 2), frame_count = CS_COUNT(frames) - any_below(&seed, 2);

    add_process(&log, SHELL, 0, "sh");
    add_process(&log, HELPER, SHELL, "python");
    add_process(&log, SIBLING, SHELL, "python");
    for (uint32_t child = FIRST_CHILD; child <= LAST_CHILD; child++)
        add_process(&log, child, HELPER, child == LAST_CHILD ? "convert" : "python");
    for (uint64_t tick = 0; tick < TICKS; tick++) {
        cs_log_tick(&log, CS_SECOND + tick * TICK_NS + any_below(&seed, TICK_NS / 2));
        for (uint32_t thread = SHELL; thread <= LAST_CHILD; thread++) {
            enum cs_state state = states[any_below(&seed, state_count)];
            if (!any_below(&seed, 25) || (!tick && thread == HELPER))
                cs_log_change(&log, thread, 0, state, frames[any_below(&seed, frame_count)]);
        }
    }
    return read_back(&log);
}

struct helper {
    struct cs_file_header header;
    struct cs_trace trace;
    struct cs_sites sites;
    struct cs_host host;
};

/* The whole life is one gap, which is sighted in pieces of so many ticks. */
static void look_at_helper(struct helper *helper, const struct cs_samples *samples, struct cs_symbols *symbols,
                           uint32_t ticks)
{
    struct cs_sightings sightings = {0};
    const uint32_t thread_id = HELPER;
    char *error = NULL;

    helper->header = (struct cs_file_header){.version = CS_FORMAT_VERSION,
                                             .pid = HELPER,
                                             .flags = CS_FILE_COMPLETE,
                                             .start_ns = CS_SECOND,
                                             .origin_ns = CS_SECOND};
    memcpy(helper->header.magic, CS_MAGIC, sizeof helper->header.magic);
    assert_false(
        cs_trace_open_memory(&helper->trace, "", (const uint8_t *)&helper->header, sizeof helper->header, &error));
    cs_sites_start(&helper->sites, &helper->trace, symbols);
    cs_host_start(&helper->host, &helper->trace, &helper->sites,
                  (struct cs_sampled){.samples = samples, .process = HELPER, .is_helper = true});
    cs_host_finish_reading(&helper->host, (struct cs_interval){0});
    for (uint32_t instant = 0; instant < TICKS; instant += ticks)
        *CS_PUSH(sightings.all) = (struct cs_sighting){.instant = instant, .ticks = ticks};
    cs_find_moments(&helper->host, &sightings, &thread_id, thread_id);
    free(sightings.all.items);
}

static void free_helper(struct helper *helper)
{
    cs_host_free(&helper->host);
    cs_sites_free(&helper->sites);
    cs_trace_close(&helper->trace);
}

static void assert_alike(const struct cs_samples *samples, const struct cs_moment *joined,
                         const struct cs_moment *single)
{
    assert_int_equal(joined->activity, single->activity);
    assert_int_equal(joined->frame, single->frame);
    assert_int_equal(joined->awaited, single->awaited);
    assert_int_equal(joined->is_marked, single->is_marked);
    assert_int_equal(joined->may_await_peer, single->may_await_peer);
    assert_int_equal(joined->helper ? joined->helper->python : 0, single->helper ? single->helper->python : 0);
    assert_ptr_equal(cs_main_stretch_at(samples, SHELL, joined->sighting.instant),
                     cs_main_stretch_at(samples, SHELL, single->sighting.instant));
}

static void ticks_that_are_joined_say_what_each_would_alone(void **unused)
{
    struct cs_symbols *symbols = cs_symbols_new();
    size_t saved = 0;

    (void)unused;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct cs_samples samples = any_run(seed);
        struct helper joined, single;
        look_at_helper(&joined, &samples, symbols, TICKS);
        look_at_helper(&single, &samples, symbols, 1);
        const struct cs_moment *next = single.host.moments.items;
        CS_EACH(moment, joined.host.moments) {
            uint64_t ns = 0;
            for (uint32_t i = 0; i < moment->sighting.ticks; i++, next++) {
                assert_alike(&samples, moment, next);
                ns += next->ns;
            }
            assert_int_equal(moment->ns, ns);
        }
        assert_int_equal(next - single.host.moments.items, TICKS);
        assert_int_equal(joined.host.torn, single.host.torn);
        saved += TICKS - joined.host.moments.count;
        free_helper(&joined);
        free_helper(&single);
        cs_samples_free(&samples);
    }
    assert_true(saved > 0);
    cs_symbols_free(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_is_found_by_its_own_pid_and_no_other),
        cmocka_unit_test(each_name_is_masked_even_where_that_makes_it_longer),
        cmocka_unit_test(ticks_that_are_joined_say_what_each_would_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
