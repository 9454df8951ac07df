#include "sampler/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Places in a stat file, counting from the state. */
enum {
    PARENT_FIELD = 1,
    SESSION_FIELD = 3,
    FLAGS_FIELD = 6,
    USER_TIME_FIELD = 11,
    KERNEL_TIME_FIELD = 12,
    THREADS_FIELD = 17,
    EXIT_FIELD = 49
};

static bool read_again(int descriptor, char *text, size_t size)
{
    ssize_t length = descriptor < 0 ? -1 : pread(descriptor, text, size - 1, 0);

    text[MAX(length, 0)] = 0;
    return length > 0;
}

bool cs_task_read(struct cs_task *task, enum cs_proc_file file, char *text, size_t size)
{
    static const char *const names[CS_PROC_FILES] = {"stat", "schedstat", "syscall", "io"};
    int *descriptor = &task->descriptors[file];

    if (!*descriptor) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task->pid, task->id, names[file]);
        int opened = open(path, O_RDONLY | O_CLOEXEC);
        *descriptor = opened < 0 ? -1 : opened + 1;
    }
    return read_again(*descriptor - 1, text, size);
}

/* The kernel's PF_FORKNOEXEC. */
#define FORKED_WITHOUT_EXEC 0x40U

/* The name stands in parentheses, and may itself hold any. */
bool cs_task_status(struct cs_task *task, struct cs_task_status *status)
{
    char text[1024];
    uint64_t fields[EXIT_FIELD + 1] = {0};

    if (!cs_task_read(task, CS_PROC_STAT, text, sizeof text))
        return false;
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < strlen(") R "))
        return false;
    char *at = name_end + strlen(") R");
    for (size_t i = 1; i <= (name_end[2] == 'Z' ? EXIT_FIELD : THREADS_FIELD); i++)
        fields[i] = strtoull(at, &at, 10);
    *status = (struct cs_task_status){
        .state = name_end[2],
        .parent = (pid_t)fields[PARENT_FIELD],
        .session = (pid_t)fields[SESSION_FIELD],
        .is_fork = fields[FLAGS_FIELD] & FORKED_WITHOUT_EXEC,
        .wait_status = (int)fields[EXIT_FIELD],
        .user_ticks = fields[USER_TIME_FIELD],
        .kernel_ticks = fields[KERNEL_TIME_FIELD],
        .threads = fields[THREADS_FIELD],
    };
    memcpy(status->name, name + 1, MIN((size_t)(name_end - name - 1), sizeof status->name - 1));
    return true;
}

bool cs_process_status(pid_t pid, struct cs_task_status *status)
{
    struct cs_task task = {.pid = pid, .id = pid};
    bool was_read = cs_task_status(&task, status);

    cs_task_close(&task);
    return was_read;
}

void cs_each_entry(pid_t pid, const char *file, char separator, bool (*visit)(char *entry, void *), void *data)
{
    char *path = cs_format("/proc/%d/%s", pid, file), *entry = NULL;
    FILE *in = fopen(path, "re");
    size_t capacity = 0;

    while (in && getdelim(&entry, &capacity, separator, in) > 0) {
        *strchrnul(entry, separator) = 0;
        if (visit(entry, data))
            break;
    }
    if (in)
        fclose(in);
    free(entry);
    free(path);
}

uint64_t cs_task_run_ns(struct cs_task *task)
{
    char text[80];

    return cs_task_read(task, CS_PROC_SCHEDSTAT, text, sizeof text) ? strtoull(text, NULL, 10) : 0;
}

struct cs_task_io cs_task_io(struct cs_task *task)
{
    enum { RCHAR, WCHAR, SYSCR, SYSCW, READ_BYTES, LINES };
    char text[256], *at = text;
    uint64_t lines[LINES] = {0};

    cs_task_read(task, CS_PROC_IO, text, sizeof text);
    for (int line = 0; line < LINES && (at = strchr(at, ':')); line++)
        lines[line] = strtoull(at + 1, &at, 10);
    return (struct cs_task_io){.moved_bytes = lines[RCHAR] + lines[WCHAR], .fetched_bytes = lines[READ_BYTES]};
}

void cs_task_close(struct cs_task *task)
{
    for (size_t i = 0; i < CS_PROC_FILES; i++)
        if (task->descriptors[i] > 0)
            close(task->descriptors[i] - 1);
    memset(task->descriptors, 0, sizeof task->descriptors);
}

static int compare_ids(const void *left, const void *right)
{
    return CS_COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

void cs_list_ids(struct cs_ids *ids, const char *directory)
{
    DIR *listing = opendir(directory);

    ids->all.count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name >= '1' && *entry->d_name <= '9')
            *CS_PUSH(ids->all) = (pid_t)strtol(entry->d_name, NULL, 10);
    if (listing)
        closedir(listing);
    CS_SORT(ids->all, compare_ids);
}

bool cs_ids_have(const struct cs_ids *ids, pid_t id)
{
    return ids->all.count && bsearch(&id, ids->all.items, ids->all.count, sizeof id, compare_ids);
}

pid_t cs_newest_id(void)
{
    static int descriptor = -1;
    char text[128];

    if (descriptor < 0)
        descriptor = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    const char *last = read_again(descriptor, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static char *skip_field(char *at)
{
    at += strspn(at, " ");
    return at + strcspn(at, " ");
}

struct mapping_visitor {
    bool (*visit)(const struct cs_mapping *, void *);
    void *data;
};

/* A line has the addresses, the rights, the offset, the device, the inode and the path. */
static bool visit_mapping(char *at, void *data)
{
    const struct mapping_visitor *visitor = data;
    struct cs_mapping mapping;

    mapping.start = strtoull(at, &at, 16);
    mapping.end = strtoull(at + (*at == '-'), &at, 16);
    mapping.offset = strtoull(skip_field(at), &at, 16);
    mapping.inode = strtoull(skip_field(at), &at, 10);
    mapping.path = at + strspn(at, " ");
    return *mapping.path == '/' && visitor->visit(&mapping, visitor->data);
}

void cs_each_mapping(pid_t pid, bool (*visit)(const struct cs_mapping *, void *), void *data)
{
    cs_each_entry(pid, "maps", '\n', visit_mapping, &(struct mapping_visitor){visit, data});
}

/* A device may be mapped too, and opening one could have effects. */
int cs_open_mapped(pid_t pid, const struct cs_mapping *mapping)
{
    char *path = cs_format("/proc/%d/root%s", pid, mapping->path);
    struct stat status;
    const char *chosen = stat(path, &status) ? mapping->path : path;
    int descriptor = !stat(chosen, &status) && S_ISREG(status.st_mode) ? open(chosen, O_RDONLY | O_CLOEXEC) : -1;

    free(path);
    return descriptor;
}
