#include "warm/bytecode.h"

#include "format/clock.h"
#include "warm/caches.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Python compiles this much in about a tenth of a second. */
#define LEAST_UNCOMPILED_BYTES (512U << 10)

#define FOLDER "/__pycache__/"

char *cs_source_of_bytecode(const char *path)
{
    const char *name = cs_basename(path);
    int parent_length = (int)(name - path) - (int)strlen(FOLDER);

    if (*path != '/' || parent_length < 0 || !cs_starts_with(path + parent_length, FOLDER) ||
        !cs_ends_with(name, ".pyc"))
        return NULL;
    return cs_format("%.*s/%.*s.py", parent_length, path, (int)strcspn(name, "."), name);
}

/* PEP 552. An image whose builder resets the files' dates has bytecode that Python reads, and then throws away. */
static bool had_bytecode(const struct cs_imports_seen *imports, const char *path, const struct stat *source)
{
    struct {
        uint32_t magic, is_by_hash, source_date, source_bytes;
    } header;
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return false;
    bool is_old = read(descriptor, &header, sizeof header) == sizeof header && !fstat(descriptor, &status) &&
                  cs_timespec_ns(status.st_ctim) < imports->began_epoch_ns;
    close(descriptor);
    return is_old && (header.is_by_hash || (header.source_date == (uint32_t)source->st_mtime &&
                                            header.source_bytes == (uint32_t)source->st_size));
}

/* A program that only embeds Python cannot be asked to compile, and a second interpreter's modules are left out. */
void cs_note_import(struct cs_imports_seen *imports, const char *executable, const char *source, const char *bytecode)
{
    struct stat status;

    if (!imports->interpreter && executable && cs_starts_with(cs_basename(executable), "python"))
        imports->interpreter = cs_copy(executable);
    if (!imports->interpreter || !executable || strcmp(imports->interpreter, executable) != 0 || stat(source, &status))
        return;
    char **known = CS_ROW_FOR(&imports->by_path, cs_mix_text(0, source), imports->sources);
    if (!*known) {
        *known = cs_copy(source);
        imports->uncompiled_bytes += had_bytecode(imports, bytecode, &status) ? 0 : (uint64_t)status.st_size;
    }
}

static bool write_list(const struct cs_imports_seen *imports, const char *path)
{
    FILE *out = fopen(path, "we");

    if (!out)
        return false;
    CS_EACH(source, imports->sources)
        fprintf(out, "%s\n", *source);
    return !fclose(out);
}

bool cs_compile_imports(const struct cs_imports_seen *imports, const char *place)
{
    if (imports->uncompiled_bytes < LEAST_UNCOMPILED_BYTES)
        return false;
    char *list = cs_format("%s/modules", place), *option = cs_format("pycache_prefix=%s/" CS_BYTECODE_FOLDER, place);
    char *command[] = {imports->interpreter, "-ISB", "-X", option, "-m", "compileall", "-qq", "-i", list, NULL};
    posix_spawn_file_actions_t streams;
    pid_t pid;

    posix_spawn_file_actions_init(&streams);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
    if (write_list(imports, list) && !posix_spawn(&pid, command[0], &streams, NULL, command, environ))
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&streams);
    unlink(list);
    bool is_done = !access(strchr(option, '=') + 1, F_OK);
    free(option);
    free(list);
    return is_done;
}

void cs_imports_seen_free(struct cs_imports_seen *imports)
{
    CS_EACH(source, imports->sources)
        free(*source);
    free(imports->sources.items);
    free(imports->interpreter);
    cs_map_free(&imports->by_path);
}
