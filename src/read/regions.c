#include "read/regions.h"

#include "read/trace.h"

static struct cs_region *region_for(struct cs_regions *regions, const char *name)
{
    struct cs_region *region = CS_ROW_FOR(&regions->index, cs_mix_text(0, name), regions->all);

    region->name = region->name ? region->name : cs_copy(name);
    return region;
}

const struct cs_region *cs_region_named(const struct cs_regions *regions, const char *name)
{
    size_t at = cs_map_get(&regions->index, cs_mix_text(0, name));

    return at == CS_NONE ? NULL : &regions->all.items[at];
}

static struct cs_interval *latest(const struct cs_region *region)
{
    return region->when.all.count ? &region->when.all.items[region->when.all.count - 1] : NULL;
}

/* Threads write their edges in nearly the order of their times. */
static void begin(struct cs_region *region, const struct cs_edge *edge)
{
    struct cs_interval *last = latest(region);

    region->earlier_keys = region->count++ ? region->earlier_keys : edge->earlier_keys;
    if (region->depth++)
        return;
    if (last && edge->time_ns <= last->end_ns)
        last->end_ns = CS_MAX_TIME_NS;
    else
        *CS_PUSH(region->when.all) = (struct cs_interval){edge->time_ns, CS_MAX_TIME_NS};
}

/* An end without a beginning is that of a region which began before the recording, or before a fork. */
void cs_regions_add_edge(struct cs_regions *regions, const struct cs_edge *edge)
{
    bool is_last = edge->flags & CS_EDGE_LAST, begins = edge->flags & CS_EDGE_BEGINS && !is_last;
    size_t at = cs_map_get(&regions->by_string, edge->string);

    if (at == CS_NONE) {
        if (!begins && !is_last && !cs_region_named(regions, edge->name))
            return;
        const struct cs_region *named = region_for(regions, edge->name);
        at = (size_t)(named - regions->all.items);
        cs_map_put(&regions->by_string, edge->string, at);
    }
    struct cs_region *region = &regions->all.items[at];
    region->is_marked |= !(edge->flags & CS_EDGE_NVTX);
    region->is_apart = edge->flags & CS_EDGE_APART && (region->is_apart || !region->count);
    region->is_partial |= is_last;
    if (begins) {
        begin(region, edge);
    } else if (region->depth) {
        region->depth = is_last ? 0 : region->depth - 1;
        if (!region->depth)
            latest(region)->end_ns = MAX(edge->time_ns, latest(region)->start_ns + 1);
    }
}

uint64_t cs_regions_finish(struct cs_regions *regions, unsigned file_flags)
{
    uint64_t latest_ns = 0;

    CS_EACH(region, regions->all) {
        const struct cs_interval *last = latest(region);
        unsigned cut = region->is_marked ? CS_FILE_REGIONS_CUT : CS_FILE_RANGES_CUT;
        region->is_partial |= file_flags & cut && !region->is_apart;
        if (last && region->is_marked)
            latest_ns = MAX(latest_ns, region->depth ? last->start_ns : last->end_ns);
    }
    return latest_ns;
}

void cs_regions_inherit(struct cs_regions *regions, const struct cs_regions *others, struct cs_interval life)
{
    CS_EACH(other, others->all) {
        if (!other->is_marked || !(other->is_partial || cs_intervals_touch(&other->when, life)))
            continue;
        struct cs_region *region = region_for(regions, other->name);
        if (!region->count || (latest(other) && other->when.all.items->start_ns < region->when.all.items->start_ns))
            region->earlier_keys = 0;
        cs_intervals_unite(&region->when, &other->when);
        region->count = MAX(region->count, other->count);
        region->is_marked = true;
        region->is_partial |= other->is_partial;
    }
}

void cs_regions_free(struct cs_regions *regions)
{
    CS_EACH(region, regions->all) {
        free(region->name);
        free(region->when.all.items);
    }
    free(regions->all.items);
    cs_map_free(&regions->index);
    cs_map_free(&regions->by_string);
    *regions = (struct cs_regions){0};
}
