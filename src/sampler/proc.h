/* What /proc says of a thread. gVisor has only its stat, and the rest is then left out. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

enum cs_proc_file { CS_PROC_STAT, CS_PROC_SCHEDSTAT, CS_PROC_SYSCALL, CS_PROC_IO, CS_PROC_FILES };

/* Its files stay open, since opening one costs several times what reading it does. Zeroed, none is open yet. */
struct cs_task {
    pid_t pid;
    pid_t id;
    int descriptors[CS_PROC_FILES]; /* plus 1; negative for a file that cannot be opened */
};

struct cs_task_status {
    char name[17];
    char state;
    pid_t parent;
    pid_t session;
    bool is_fork;    /* it has run no program of its own yet */
    int wait_status; /* of a zombie; 0 too if it may not be read */
    uint64_t user_ticks;
    uint64_t kernel_ticks;
    uint64_t threads; /* of its process */
};

/* False if the file is missing or forbidden, or the thread has ended. */
bool cs_task_read(struct cs_task *task, enum cs_proc_file file, char *text, size_t size);
bool cs_task_status(struct cs_task *task, struct cs_task_status *status);
bool cs_process_status(pid_t pid, struct cs_task_status *status);

/* The lines or words of one of a process's files, until visit returns true. */
void cs_each_entry(pid_t pid, const char *file, char separator, bool (*visit)(char *entry, void *), void *data);

struct cs_task_io {
    uint64_t moved_bytes;   /* read or written, whether or not a disk was needed */
    uint64_t fetched_bytes; /* from a disk, for reads and page faults alike */
};

/* Each is 0 where it is not known. */
uint64_t cs_task_run_ns(struct cs_task *task);
struct cs_task_io cs_task_io(struct cs_task *task);

void cs_task_close(struct cs_task *task);

struct cs_ids {
    CS_VECTOR(pid_t) all; /* in rising order */
};

/* Replaces the ids with the numbers that a directory lists. */
void cs_list_ids(struct cs_ids *ids, const char *directory);
bool cs_ids_have(const struct cs_ids *ids, pid_t id);

/* The id that the newest thread of the whole system got, or 0 where that is not known. */
pid_t cs_newest_id(void);

/* One mapping of a file, as /proc/PID/maps lists it. */
struct cs_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    const char *path;
};

/* Until visit returns true. */
void cs_each_mapping(pid_t pid, bool (*visit)(const struct cs_mapping *, void *), void *data);

/* Opens the mapped file as that process sees it, or returns -1. */
int cs_open_mapped(pid_t pid, const struct cs_mapping *mapping);
