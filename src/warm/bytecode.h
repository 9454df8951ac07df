/* Python's bytecode, for an installation that has none, as uv and many images leave it, or none that fits. */
#pragma once

#include "base/map.h"

struct cs_imports_seen {
    char *interpreter;
    CS_VECTOR(char *) sources;
    struct cs_map by_path;
    uint64_t uncompiled_bytes;
    uint64_t began_epoch_ns; /* bytecode that is newer was made by this run */
};

/* The source that a path in __pycache__ belongs to, or NULL. */
char *cs_source_of_bytecode(const char *path);

/* bytecode is where Python looked for it. */
void cs_note_import(struct cs_imports_seen *imports, const char *executable, const char *source, const char *bytecode);

/* If much was missing, has the run's interpreter compile every module that it imported. Returns whether it did. */
bool cs_compile_imports(const struct cs_imports_seen *imports, const char *place);

void cs_imports_seen_free(struct cs_imports_seen *imports);
