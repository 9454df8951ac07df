/* Importing. What the program needs wins nothing by being moved, so most imports have no remedy. */
#include "advice/story.h"
#include "rules/claims.h"

#define MOST_PACKAGES 4

static void name_packages(struct cs_story *story)
{
    unsigned named = 0;

    CS_EACH(package, story->sum.packages)
        if (named < MOST_PACKAGES && package->ns >= story->sum.ns / 25)
            cs_append(&story->brief->evidence, "%s%s%.*s %s", named++ ? ", " : " The slowest packages beneath it: ",
                      package->length ? "" : "the standard library", package->length, package->name,
                      CS_TIME(cs_time_of(story, package->ns)));
    if (named)
        cs_append(&story->brief->evidence, ".");
}

static bool is_of_package(const char *path, const char *package, size_t length)
{
    size_t own_length = 0;
    const char *own = cs_package_of(path, &own_length);

    return own && own_length == length && !strncmp(own, package, length);
}

/* By any process of the run, other than to import it. A framework's native code has no frames, so that counts as used.
 */
static bool is_used(struct cs_model *model, const char *package, size_t length)
{
    const struct cs_samples *samples = model->host.sampled.samples;

    if (cs_framework_with_package(package, length))
        return true;
    for (uint32_t at = 1; at < samples->frames.count; at++)
        if (is_of_package(cs_sampled_text(samples, samples->frames.items[at].place), package, length) &&
            cs_view_of(&model->host.views, at)->activity != CS_IMPORT)
            return true;
    CS_EACH(key, model->trace->keys) {
        const struct cs_stack *stack = CS_DEFINED(model->trace->python_stacks, key->python);
        for (unsigned at = 0; at < stack->count; at++)
            if (is_of_package(cs_trace_string(model->trace, stack->frames[at].place), package, length))
                return true;
    }
    return false;
}

/* Returns whether the line imports a package that nothing was seen to use. */
static bool tell_if_unused(struct cs_story *story)
{
    struct cs_brief *brief = story->brief;
    const struct cs_samples *samples = brief->model->host.sampled.samples;
    size_t length = 0;
    const char *package =
        story->sum.entry.frame
            ? cs_package_of(cs_sampled_text(samples, samples->frames.items[story->sum.entry.frame].place), &length)
            : NULL;

    if (!package || !cs_is_own_line(brief) || !cs_is_large(brief->model, brief->finding->cost_ns) ||
        is_used(brief->model, package, length))
        return false;
    cs_append(&brief->evidence, " No sample or CUDA call was in %.*s afterwards.", (int)length, package);
    cs_prescribe(brief, "Import %.*s only where it is needed", (int)length, package);
    /* What it is the first to import of the rest stays. */
    uint64_t stays_ns = 0;
    CS_EACH(beneath, story->sum.packages)
        stays_ns += beneath->length && is_used(brief->model, beneath->name, (size_t)beneath->length) ? beneath->ns : 0;
    brief->remedy.wins_ns = cs_time_of(story, story->sum.ns - stays_ns);
    cs_append(&brief->fix, "If this run does not need %.*s, import it where it is used.", (int)length, package);
    return true;
}

static void tell_bytecode(struct cs_story *story)
{
    struct cs_brief *brief = story->brief;
    const char *keeps_none = cs_trace_fact(brief->model->trace, "env.PYTHONDONTWRITEBYTECODE");

    cs_append(&brief->evidence, " %s of it is Python compiling source for which it found no .pyc file.",
              CS_TIME(cs_time_of(story, story->sum.details_ns[CS_BYTECODE])));
    free(brief->remedy.why_missed);
    brief->remedy.why_missed =
        cs_format("%s. Keep the bytecode: run python -m compileall on the packages when you install them, or set "
                  "PYTHONPYCACHEPREFIX to a folder that is writable and lasts.",
                  keeps_none && *keeps_none ? "PYTHONDONTWRITEBYTECODE makes every run compile, so unset it"
                                            : "If the next run compiles too, no .pyc file can be kept");
    cs_append(&brief->fix, "%s ", brief->remedy.why_missed);
}

void cs_tell_import(struct cs_story *story)
{
    struct cs_brief *brief = story->brief;
    const struct cs_finding *finding = brief->finding;
    bool is_on_use = finding->stood && cs_ratio(story->sum.direct_ns, story->sum.ns) < CS_DECIDING_SHARE;
    bool is_again = cs_ratio(story->sum.respawning_ns, story->sum.ns) >= CS_DECIDING_SHARE;

    if (!finding->stood && !story->sum.packages.count) {
        cs_begin_story(story, "Libraries are loaded", "Libraries are loaded again and again", "Loading libraries");
        brief->fix = cs_copy("Load them once, in a long-lived process, and only those that are needed.");
        return;
    }
    const char *title = is_on_use ? "A library imports more at its first use" : "An import is slow";
    title = finding->stood ? title : "Modules are imported from outside your own code";
    cs_begin_story(story, is_again ? "A spawned child imports again what its parent had" : title,
                   "The GPU waits for imports in the loop", "Importing");
    name_packages(story);
    if (cs_share_of(story, CS_BYTECODE) >= CS_MENTIONED_SHARE)
        tell_bytecode(story);
    if (story->repeats) {
        cs_prescribe(brief, "Import once, before the loop");
        cs_append(&brief->fix, "Import it once, before the loop. An import that fails is tried again each time.");
    } else if (is_again) {
        const char *own = cs_phrase(brief, CS_SAY_FORK);
        cs_prescribe(brief, "Fork the children, so that they need not import again");
        cs_append(&brief->fix, "%s", own ? own : cs_say(&cs_framework_python, CS_SAY_FORK));
    } else if (!finding->stood) {
        cs_append(&brief->fix, "Python's own start does this, and so does an installed application. python -X "
                               "importtime lists the modules.");
    } else if (is_on_use) {
        cs_append(&brief->fix, "Run this line once before you time or serve anything.");
    } else if (finding->is_serving) {
        cs_append(&brief->fix, "Import it at the top of the module, so that it is paid before the server is ready.");
    } else if (!tell_if_unused(story)) {
        cs_append(
            &brief->fix,
            "What the program needs costs the same wherever it is imported. Only a long-lived process pays it once.");
    }
}
