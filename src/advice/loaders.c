/* Data loaders. More workers are the remedy only where making the batches is what takes the time. */
#include "advice/story.h"

struct calls_in_loader {
    bool launches;
    bool uploads;
};

static struct calls_in_loader look_for_calls(const struct cs_model *model)
{
    struct calls_in_loader calls = {0};

    CS_EACH(entry, model->ledger.book.entries) {
        const struct cs_key *key = cs_key_of(model, entry);
        if (!entry->repeats || entry->heading.account == CS_ACCOUNT_HOST ||
            cs_mark_around(&model->host, key).activity != CS_DATA_LOADER)
            continue;
        calls.launches |= cs_role_computes(key->role);
        calls.uploads |= cs_key_direction(key) == CS_HOST_TO_DEVICE;
    }
    return calls;
}

static void tell_starting(struct cs_story *story)
{
    struct cs_brief *brief = story->brief;
    bool imports = cs_ratio(story->sum.helpers_import_ns, story->sum.ns) >= CS_DECIDING_SHARE;

    cs_begin_story(story, "The DataLoader starts its workers", "The DataLoader starts its workers again for each epoch",
                   "The loader");
    cs_append(&brief->evidence, " %s of it is starting and stopping workers, and %s waiting for batches.",
              CS_TIME(cs_time_of(story, story->sum.details_ns[CS_STARTING_WORKERS])),
              CS_TIME(cs_time_of(story, story->sum.details_ns[CS_AWAITING_BATCH])));
    if (story->repeats) {
        cs_prescribe(brief, "Keep the loader's workers");
        cs_append(&brief->fix,
                  "Pass persistent_workers=True to the DataLoader, and keep that loader for all epochs. The workers "
                  "then hold their memory between epochs.%s",
                  imports ? " " : "");
    } else if (imports) {
        cs_prescribe(brief, "Spare the workers their imports");
        brief->remedy.wins_ns = cs_time_of(story, story->sum.helpers_import_ns);
    } else {
        brief->fix =
            cs_copy("Use fewer workers, or give them less to copy: a dataset that is spawned is pickled for each.");
    }
    if (imports)
        cs_append(&brief->fix,
                  "Each worker imports the program again. Pass multiprocessing_context=\"fork\" to the DataLoader, or "
                  "call multiprocessing.set_forkserver_preload() with the heavy modules.");
}

static void tell_receiving(struct cs_story *story)
{
    cs_begin_story(story, "The first batches are slow to receive", "Receiving batches from the workers is slow",
                   "Receiving batches");
    if (story->repeats)
        cs_prescribe(story->brief, "Receive fewer tensors from the loader's workers");
    story->brief->fix = cs_copy(
        "Each tensor of a batch is handed over by itself, and further workers make that no quicker. If the samples are "
        "cheap to make, set num_workers=0. Otherwise send fewer tensors, with larger batches or by joining them in "
        "collate_fn, or call torch.multiprocessing.set_sharing_strategy(\"file_system\").");
}

static void tell_waiting(struct cs_story *story)
{
    cs_begin_story(story, "The first batches are slow to come", "The DataLoader's workers cannot keep up",
                   "Waiting for batches");
    if (story->repeats)
        cs_prescribe(story->brief, "Make the batches faster");
    story->brief->fix = cs_copy(
        story->repeats
            ? "Raise the DataLoader's num_workers, if there are cores to spare, or make each sample cheaper, as by "
              "preparing it once ahead of time."
            : "Begin to iterate before you build the model, so that the first batches are made meanwhile.");
}

static void tell_making(struct cs_story *story)
{
    struct cs_brief *brief = story->brief;
    struct calls_in_loader calls = look_for_calls(brief->model);
    bool only_picks = cs_share_of(story, CS_PICKING_SAMPLES) >= 1 - CS_DECIDING_SHARE;
    bool is_pytorchs =
        cs_share_of(story, CS_MAKING_BATCH) + cs_share_of(story, CS_PICKING_SAMPLES) >= CS_DECIDING_SHARE;

    cs_begin_story(story, "Batches are made before any work", "Batches are made while the GPU waits", "Making batches");
    if (!story->repeats) {
        brief->fix = cs_copy("Prepare the samples once, ahead of time, and keep them.");
        return;
    }
    if (calls.uploads && !only_picks && is_pytorchs && calls.launches) {
        cs_prescribe(brief, "Upload whole batches");
        brief->fix = cs_copy(
            "The dataset puts each sample on the GPU by itself, which workers cannot do. Return it on the "
            "CPU, and move the whole batch; then workers can help too. If all of the data fits, upload it once.");
    } else if (is_pytorchs && (only_picks || calls.launches)) {
        cs_prescribe(brief, "Index a whole batch at once");
        brief->fix =
            cs_format("The data is %s already, so workers cannot help: the time goes to picking and stacking single "
                      "rows. Slice the tensors "
                      "with a batch of indices, as DataLoader(data, batch_size=None, sampler=BatchSampler(...)) does.",
                      calls.launches ? "on the GPU" : "in memory");
    } else {
        cs_prescribe(brief, "Make the batches on other cores");
        brief->fix =
            cs_format("Make the batches on other cores%s, or prepare the samples once, ahead of time. Batches in "
                      "waiting take host memory.",
                      is_pytorchs ? ", with DataLoader(num_workers=N) or a Trainer's dataloader_num_workers" : "");
    }
    brief->remedy.reach = CS_CURES_ITS_LINE;
}

void cs_tell_loader(struct cs_story *story)
{
    if (cs_share_of(story, CS_STARTING_WORKERS) >= 2 * CS_MENTIONED_SHARE ||
        cs_ratio(story->sum.helpers_import_ns, story->sum.ns) >= CS_DECIDING_SHARE)
        tell_starting(story);
    else if (cs_share_of(story, CS_RECEIVING_TENSORS) >= CS_DECIDING_SHARE)
        tell_receiving(story);
    else if (cs_share_of(story, CS_AWAITING_BATCH) >= CS_DECIDING_SHARE)
        tell_waiting(story);
    else
        tell_making(story);
    cs_name_helpers(story, "the workers are");
}
