/* Quantities and foreign text, put into words for people. */
#pragma once

#include "format/basics.h"

#include <stdbool.h>

/* Returned by value, so that several can stand in one printf. */
struct cs_word {
    char text[40];
};

struct cs_word cs_word_time(double ns);
struct cs_word cs_word_bytes(double bytes);
struct cs_word cs_word_count(uint64_t count);

#define CS_TIME(ns) (cs_word_time((double)(ns)).text)
#define CS_BYTES(bytes) (cs_word_bytes((double)(bytes)).text)
#define CS_NUMBER(count) (cs_word_count(count).text)
#define CS_PLURAL(count) ((count) == 1 ? "" : "s")

static inline double cs_seconds(uint64_t ns)
{
    return (double)ns / CS_SECOND;
}

/* part / whole, or 0 where whole is. */
static inline double cs_ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* The nearest whole number that is neither negative nor absurdly large. */
static inline uint64_t cs_whole(double value)
{
    return value > 0 ? (uint64_t)MIN(value + 0.5, 0x1p62) : 0;
}

/* A copy that is valid UTF-8 and cannot steer a terminal: other bytes are spelled as \x1b. */
char *cs_printable(const char *bytes, size_t length);

/* "2s", "150ms", "1.5m" or a plain number of seconds. */
int cs_parse_time(const char *text, uint64_t *ns);

/* "coldspot: " and the message, on stderr. */
void cs_warn(const char *format, ...) CS_PRINTF(1, 2);
