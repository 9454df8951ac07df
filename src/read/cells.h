/* A notebook's cells, which Python knows by temporary names. */
#pragma once

#include "base/map.h"

struct cs_cell_text {
    char *name;
    CS_VECTOR(char *) lines;
};

/* Zeroed, there are none. */
struct cs_cells {
    CS_VECTOR(struct cs_cell_text) all;
    struct cs_map by_file;
    struct cs_map by_name;
};

void cs_cells_read(struct cs_cells *cells, const char *text, size_t size);
void cs_cells_free(struct cs_cells *cells);

/* The name of the cell whose file this is, or else the text itself. */
const char *cs_name_of_cell(const struct cs_cells *cells, const char *text);

/* Gives each of these texts that is a cell's file the cell's name instead. */
void cs_name_cells(const struct cs_cells *cells, char **texts, size_t count);

/* Counted from 1, and masked already. NULL if there is no such cell or line. */
const char *cs_line_of_cell(const struct cs_cells *cells, const char *name, unsigned line);
