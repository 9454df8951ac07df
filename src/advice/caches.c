/* Why a start compiled what a cache could have held. */
#include "advice/phrases.h"

#define LONGEST_NAME 32

/* The folder above the one that a library of the cache's was loaded from; NULL if none was, or none but from other. */
static char *folder_seen(const struct cs_trace *trace, const struct cs_cache *cache, const char *other)
{
    for (size_t i = trace->modules.count; cache->file && i--;) {
        const char *path = trace->modules.items[i].name, *file = path ? cs_basename(path) : NULL;
        const char *end =
            file && file > path && strstr(file, cache->file) ? memrchr(path, '/', (size_t)(file - 1 - path)) : NULL;
        if (end && !(other && cs_starts_with(path, other)))
            return cs_format("%.*s", (int)(end - path), path);
    }
    return NULL;
}

static const char *state_of(const struct cs_trace *trace, const struct cs_cache *cache)
{
    char *name = cs_format("cache.%s", cache->variable);
    const char *state = cs_trace_fact(trace, cache == &cs_drivers_cache ? "jit-cache" : name);

    free(name);
    return state ? state : "";
}

/* Hashes make a cache's path too long to read. */
static char *abridge(char *path)
{
    char *text = NULL;

    for (const char *at = path; at && *at;) {
        size_t length = 1 + strcspn(at + 1, "/");
        cs_append(&text, "%.*s%s", (int)(length > LONGEST_NAME ? LONGEST_NAME / 4 : length), at,
                  length > LONGEST_NAME ? "..." : "");
        at += length;
    }
    free(path);
    return text;
}

static char *explain(const struct cs_brief *brief, const struct cs_cache *cache)
{
    const struct cs_trace *trace = brief->model->trace;
    const char *state = state_of(trace, cache);
    const char *also = cache->file && cs_phrase(brief, CS_SAY_OVERWRITES_CACHES)
                           ? cs_phrase(brief, CS_SAY_OVERWRITES_CACHES)
                           : cache->also;
    char *folder = folder_seen(trace, cache, NULL), *other = abridge(folder ? folder_seen(trace, cache, folder) : NULL);
    char *text = cs_format("The cache of %s", cache->owner);

    folder = abridge(folder);
    if (!cache->folder && !*state)
        cs_append(&text, " is off: set %s to a folder that lasts.", cache->variable);
    else if (other)
        cs_append(&text, " was in two places, %s and %s, so the next start may look in the wrong one: set %s.", folder,
                  other, cache->variable);
    else if (!strcmp(state, "unwritable"))
        cs_append(&text, " cannot be written, so every start pays: set %s to a folder that can.", cache->variable);
    else
        cs_append(&text, " (%s%s%s) %s.", cache->variable, folder ? ", here " : (cache->folder ? ", or else " : ""),
                  folder ? folder : (cache->folder ? cache->folder : ""),
                  !strcmp(state, "new") ? "did not exist yet"
                                        : "lacked this: it is new, or was filled in another folder");
    if (also)
        cs_append(&text, " %s", also);
    free(folder);
    free(other);
    return text;
}

static struct cs_spared spared_of(struct cs_model *model, const struct cs_finding *finding)
{
    bool is_paid_once = finding->kind == CS_COLD_START || finding->kind == CS_PTX_JIT;
    struct cs_spared spared = {0};

    CS_EACH(part, finding->claimed.parts)
        if (is_paid_once || cs_fills_drivers_cache(model, cs_entry_of(model, part)))
            cs_add_spared(&spared, model, cs_entry_of(model, part), part->ns);
    return spared;
}

uint64_t cs_kept_ns(struct cs_model *model, const struct cs_finding *finding)
{
    struct cs_spared spared = spared_of(model, finding);

    free(spared.caches.items);
    return MIN(cs_warm_gain_ns(&spared.gain), finding->saving_ns);
}

void cs_ask_caches(struct cs_brief *brief)
{
    struct cs_spared spared = spared_of(brief->model, brief->finding);

    CS_RANK(spared.caches, ns);
    if (spared.caches.count && spared.caches.items->ns > spared.gain.reading_ns)
        brief->remedy.why_missed = explain(brief, spared.caches.items->cache);
    else if (spared.gain.reading_ns)
        brief->remedy.why_missed = cs_copy("Files had to come from the disk.");
    free(spared.caches.items);
}

char *cs_fix_by_keeping(const char *why_missed)
{
    return cs_format(
        "If each start is as cold as this one, as in a fresh container, put \"coldspot warm --\" before the "
        "command, or keep the caches' folders yourself. %s",
        why_missed);
}
