#include "base/words.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

static struct cs_word with_unit(double value, const char *unit)
{
    struct cs_word word;

    snprintf(word.text, sizeof word.text, "%.*f %s", value < 9.95 ? 1 + (value < 0.995) : 0, MIN(value, 1e15), unit);
    return word;
}

struct cs_word cs_word_time(double ns)
{
    struct cs_word word;

    if (ns == 0)
        return (struct cs_word){"0"};
    if (ns < 999.5 * CS_US)
        return with_unit(ns / CS_US, "us");
    if (ns < 999.5 * CS_MS)
        return with_unit(ns / CS_MS, "ms");
    if (ns >= 7200.0 * CS_SECOND)
        return with_unit(ns / (3600.0 * CS_SECOND), "h");
    snprintf(word.text, sizeof word.text, "%.*f s", ns < 9.995 * CS_SECOND ? 2 : ns < 99.95 * CS_SECOND,
             ns / CS_SECOND);
    return word;
}

struct cs_word cs_word_bytes(double bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    struct cs_word word;
    size_t unit = 0;

    if (bytes < 999.5) {
        snprintf(word.text, sizeof word.text, "%.0f B", bytes);
        return word;
    }
    for (bytes /= 1000; bytes >= 999.5 && unit + 1 < CS_COUNT(units); unit++)
        bytes /= 1000;
    return with_unit(bytes, units[unit]);
}

struct cs_word cs_word_count(uint64_t count)
{
    struct cs_word word = {""};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);

    for (int i = 0, out = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            word.text[out++] = ',';
        word.text[out++] = digits[i];
    }
    return word;
}

/* The length of the printable character at the start, or 0. */
static size_t printable_length(const unsigned char *bytes, size_t available)
{
    static const uint32_t least[] = {0, ' ', 0xa0, 0x800, 0x10000};
    size_t length = *bytes < 0x80 ? 1 : *bytes < 0xc0 ? 0 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    uint32_t code = length == 1 ? *bytes : *bytes & (0x7fU >> length);

    if (!length || length > available || *bytes >= 0xf8)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool reorders_or_breaks = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_character = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return code >= least[length] && code != 0x7f && is_character && !reorders_or_breaks ? length : 0;
}

char *cs_printable(const char *bytes, size_t length)
{
    char *text = cs_alloc(length + 1, 4), *out = text;

    for (size_t at = 0; at < length;) {
        size_t good = printable_length((const unsigned char *)bytes + at, length - at);
        if (good)
            out = mempcpy(out, bytes + at, good);
        else
            out += snprintf(out, 5, "\\x%02x", (unsigned char)bytes[at]);
        at += MAX(good, 1);
    }
    return cs_resize(text, (size_t)(out - text) + 1, 1);
}

int cs_parse_time(const char *text, uint64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}};
    char *unit;
    double value = strtod(text, &unit);

    if (unit == text || (!isdigit((unsigned char)*text) && *text != '.'))
        return -EINVAL;
    unit += *unit == ' ';
    for (size_t i = 0; i < CS_COUNT(units); i++)
        if (!strcmp(unit, units[i].name)) {
            *ns = cs_whole(value * units[i].ns);
            return 0;
        }
    return -EINVAL;
}

void cs_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *raw = cs_vformat(format, arguments), *text = cs_printable(raw, strlen(raw));
    va_end(arguments);
    fprintf(stderr, "coldspot: %s\n", text);
    free(raw);
    free(text);
}
