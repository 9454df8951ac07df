/* The small pieces that every figure rests on. The property tests are seeded. */
#include "base/words.h"
#include "format/clock.h"
#include "format/varint.h"
#include "read/samples.h"
#include "record/memo.h"
#include "record/settings.h"
#include "sampler/pace.h"
#include "setup/durations.h"
#include "thread/known.h"
#include "thread/meter.h"
#include "thread/ticker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Of every magnitude. */
static uint64_t any_number(uint64_t *seed)
{
    *seed = cs_mix(*seed, 1);
    return *seed >> (cs_mix(*seed, 2) % 64);
}

static void a_bound_holds_on_a_value_that_changes_as_it_is_read(void **unused)
{
    (void)unused;
    for (uint64_t i = 0, seed = 1; i < 1000; i++) {
        uint64_t again = seed, value = any_number(&again);
        assert_int_equal(MIN(MAX(any_number(&seed), 10), 1000), value < 10 ? 10 : (value > 1000 ? 1000 : value));
        assert_int_equal(seed, again);
    }
}

static void varints_come_back_and_a_cut_one_is_refused(void **unused)
{
    uint8_t bytes[CS_VARINT_MAX_BYTES];

    (void)unused;
    for (uint64_t i = 0, seed = 1, found = 0; i < 10000; i++) {
        uint64_t value = any_number(&seed);
        const uint8_t *end = cs_varint_put(bytes, value), *at = bytes;
        assert_false(cs_varint_get(&at, end - 1, &found));
        assert_true(cs_varint_get(&at, end, &found));
        assert_int_equal(found, value);
        assert_ptr_equal(at, end);
    }
}

static void each_value_lies_within_its_step(void **unused)
{
    (void)unused;
    for (uint64_t i = 0, seed = 2; i < 10000; i++) {
        uint64_t value = any_number(&seed) >> 1;
        unsigned step = cs_log_step(value);
        assert_true(cs_log_step_start(step) <= value && value < cs_log_step_start(step + 1));
    }
}

static void a_median_is_exact_for_few_and_close_for_many(void **unused)
{
    struct cs_durations durations = {0};

    (void)unused;
    for (uint64_t ns = 4000; ns; ns -= 1000)
        cs_durations_add(&durations, ns, 1);
    assert_int_equal(cs_durations_quantile(&durations, 0.5), 2500);
    for (uint64_t ns = 5000; ns <= 1000000; ns += 1000)
        cs_durations_add(&durations, ns, 1);
    assert_in_range(cs_durations_quantile(&durations, 0.5), 470000, 530000);
    cs_durations_free(&durations);
}

static void the_ticker_keeps_to_the_clock(void **unused)
{
    struct cs_ticker ticker = {0};
    uint64_t end_ns = cs_now_ns() + 100 * CS_MS, last_ns = 0;

    (void)unused;
    for (uint64_t before_ns; (before_ns = cs_now_ns()) < end_ns;) {
        uint64_t now_ns = cs_ticker_now(&ticker);
        assert_in_range(now_ns, MAX(before_ns - CS_US, last_ns), cs_now_ns() + CS_US);
        last_ns = now_ns;
    }
}

static void what_is_known_is_right_and_the_latest_is_kept(void **unused)
{
    static struct cs_known known;
    unsigned remembered = 0;

    (void)unused;
    for (uint32_t id = 1; id < CS_MAX_KEYS; id++) {
        assert_int_equal(cs_known_get(&known, cs_mix(0, id)), 0);
        cs_known_put(&known, cs_mix(0, id), id);
        assert_int_equal(cs_known_get(&known, cs_mix(0, id)), id);
        assert_int_equal(cs_known_get(&known, cs_mix(0, id - 1)), id - 1);
    }
    for (uint32_t id = 1; id < CS_MAX_KEYS; id++) {
        uint32_t found = cs_known_get(&known, cs_mix(0, id));
        assert_true(!found || found == id);
        remembered += found == id;
    }
    assert_int_equal(remembered, 2 * CS_KNOWN_SETS);
}

static uint64_t sleep_5_ms(void)
{
    uint64_t start_ns = cs_now_ns();

    nanosleep(&(struct timespec){.tv_nsec = 5 * CS_MS}, NULL);
    return cs_now_ns() - start_ns;
}

static void a_wait_in_an_unread_gap_is_not_held_against_the_next_call(void **unused)
{
    struct cs_meter meter = {0};

    (void)unused;
    assert_true(cs_meter_pass_gap(&meter, CS_SECOND, cs_now_ns()));
    meter.disk_is_idle = true;
    assert_false(cs_meter_pass_gap(&meter, sleep_5_ms(), meter.last_ns + CS_MS));
    uint64_t since_ns = meter.last_ns + meter.unread_gaps_ns, cpu_ns = cs_meter_charge(&meter, CS_SECOND).cpu_ns;
    assert_in_range(CS_SECOND - cpu_ns, 0, meter.last_ns - since_ns);
    sleep_5_ms();
    assert_in_range(cs_meter_charge(&meter, CS_SECOND).cpu_ns, 0, CS_SECOND - 4 * CS_MS);
    meter.disk_is_idle = false;
    assert_true(cs_meter_pass_gap(&meter, CS_MS, meter.last_ns + CS_MS));
}

static void the_memo_keeps_each_latest_value_until_it_is_cleared(void **unused)
{
    (void)unused;
    for (uint64_t most = 64; most <= 1U << 18; most *= 2) {
        uint64_t count = 0;
        for (; count < most && cs_memo_has_room(); count++)
            cs_memo_offer(cs_mix(0, count), count + 1);
        assert_true(count == most || count > 2 * CS_MAX_KEYS);
        for (uint64_t i = 0; i < count; i += 2)
            cs_memo_offer(cs_mix(0, i), i + 2);
        for (uint64_t i = 0; i < count; i++)
            assert_int_equal(cs_memo_get(cs_mix(0, i)), i % 2 ? i + 1 : i + 2);
        assert_int_equal(cs_memo_get(cs_mix(0, count)), 0);
        cs_memo_clear();
        for (uint64_t i = 0; i < count; i++)
            cs_memo_offer(cs_mix(0, ~i), 1);
        for (uint64_t i = 0; i < count; i++)
            assert_int_equal(cs_memo_get(cs_mix(0, i)), 0);
        cs_memo_clear();
    }
}

static void the_memos_name_spaces_do_not_meet_at_nearby_addresses(void **unused)
{
    const uint64_t address = 0x55d0c0de1200;

    (void)unused;
    for (uint64_t bits = 0; bits < 0x1000; bits++)
        for (uint64_t space = CS_MEMO_STRING; space <= CS_MEMO_GRAPH; space += CS_MEMO_STRING)
            assert_true(space == CS_MEMO_FUNCTION ||
                        cs_mix(space, address ^ bits) != cs_mix(CS_MEMO_FUNCTION, address));
}

static void sizes_and_times_are_read_as_typed(void **unused)
{
    static const char *const bad_sizes[] = {"", "M", "-1M", "12X", "1K", "1e9", "256M!", "99999T"};
    uint64_t value = 0;

    (void)unused;
    assert_true(!cs_parse_size("256M", &value) && value == 256U << 20);
    assert_true(!cs_parse_size("1.5 GiB", &value) && value == 3U << 29);
    assert_true(!cs_parse_size("512kb", &value) && value == 512U << 10);
    for (size_t i = 0; i < CS_COUNT(bad_sizes); i++)
        assert_true(cs_parse_size(bad_sizes[i], &value) < 0);
    assert_true(!cs_parse_time("150ms", &value) && value == 150 * CS_MS);
    assert_true(!cs_parse_time("2", &value) && value == 2 * CS_SECOND);
    assert_true(cs_parse_time("-1s", &value) < 0 && cs_parse_time("2 weeks", &value) < 0);
}

static void quantities_do_not_round_into_the_wrong_unit(void **unused)
{
    (void)unused;
    assert_string_equal(CS_TIME(999600), "1.0 ms");
    assert_string_equal(CS_TIME(174500000), "174 ms");
    assert_string_equal(CS_TIME(999600000), "1.00 s");
    assert_string_equal(CS_BYTES(999600), "1.0 MB");
    assert_string_equal(CS_NUMBER(81204), "81,204");
}

static void only_a_whole_word_is_one_of_a_list(void **unused)
{
    static const char *const words[] = {"bash", "sh", "dash"}, *const others[] = {"",    " ",     "s",       "ash",
                                                                                  "bas", "shell", "sh dash", " sh"};

    (void)unused;
    for (size_t i = 0; i < CS_COUNT(words); i++)
        assert_true(cs_is_one_of(words[i], strlen(words[i]), "bash sh dash"));
    for (size_t i = 0; i < CS_COUNT(others); i++)
        assert_false(cs_is_one_of(others[i], strlen(others[i]), "bash sh dash"));
    assert_false(cs_is_one_of("\0", 1, "bash sh dash"));
}

static void no_tick_is_read_past_the_last(void **unused)
{
    uint64_t ticks_ns[] = {100, 200, 400, 9000, 9000};
    struct cs_samples samples = {.ticks_ns = {.items = ticks_ns, .count = 3}};
    const uint64_t expected_ns[] = {100, 150, 300, 400, 400, 400};

    (void)unused;
    for (size_t tick = 0; tick < CS_COUNT(expected_ns); tick++)
        assert_int_equal(cs_time_before(&samples, tick), expected_ns[tick]);
    assert_int_equal(cs_time_before(&(struct cs_samples){0}, 1), 0);
}

static void a_costly_tick_delays_the_next_but_not_for_seconds(void **unused)
{
    struct cs_pace pace = cs_pace_for(100, false, UINT64_MAX);
    const struct cs_log log = {.tick_ns = CS_SECOND};

    (void)unused;
    pace.debt_ns = CS_SECOND;
    assert_int_equal(cs_next_tick_ns(&pace, &log) - log.tick_ns, 200 * CS_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bound_holds_on_a_value_that_changes_as_it_is_read),
        cmocka_unit_test(varints_come_back_and_a_cut_one_is_refused),
        cmocka_unit_test(each_value_lies_within_its_step),
        cmocka_unit_test(a_median_is_exact_for_few_and_close_for_many),
        cmocka_unit_test(the_ticker_keeps_to_the_clock),
        cmocka_unit_test(what_is_known_is_right_and_the_latest_is_kept),
        cmocka_unit_test(a_wait_in_an_unread_gap_is_not_held_against_the_next_call),
        cmocka_unit_test(the_memo_keeps_each_latest_value_until_it_is_cleared),
        cmocka_unit_test(the_memos_name_spaces_do_not_meet_at_nearby_addresses),
        cmocka_unit_test(sizes_and_times_are_read_as_typed),
        cmocka_unit_test(quantities_do_not_round_into_the_wrong_unit),
        cmocka_unit_test(only_a_whole_word_is_one_of_a_list),
        cmocka_unit_test(no_tick_is_read_past_the_last),
        cmocka_unit_test(a_costly_tick_delays_the_next_but_not_for_seconds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
