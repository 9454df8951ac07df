/* Groups configurations that differ only in the size of their data, and tells a stream of new sizes from the many
 * shapes of a network's first step. */
#include "model/passes.h"

#include <ctype.h>

#define MAX_NUMBERS 24

/* With its weights as a witness, a layer needs few sizes to be known. Without, it takes more. */
#define LEAST_WITH_WEIGHTS 5
#define LEAST_WITHOUT_WEIGHTS 8
#define LEAST_WITH_TWO_SIZES 16

/* One step can run the same weights at this many scales. */
#define MOST_IN_A_STEP 8

struct number {
    const char *label;
    int label_length;
    unsigned axis;
    unsigned rank;
    uint64_t value;
};

struct shape {
    uint64_t skeleton; /* the description without the sizes of its data */
    bool has_weights;
    unsigned count;
    struct number numbers[MAX_NUMBERS];
};

static bool is_one_of(const char *word, size_t length, const char *list)
{
    for (const char *at = list; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == length && !memcmp(at, word, length))
            return true;
    return false;
}

static void read_numbers(struct shape *shape, const char *label, size_t label_length)
{
    unsigned first = shape->count;

    for (char *at = (char *)label + label_length; (*at == '=' || *at == 'x') && shape->count < MAX_NUMBERS;) {
        struct number *number = &shape->numbers[shape->count];
        *number = (struct number){label, (int)label_length, shape->count++ - first, 0, 0};
        number->value = strtoull(at + 1, &at, 10);
    }
    for (unsigned i = first; i < shape->count; i++)
        shape->numbers[i].rank = shape->count - first;
    shape->skeleton = cs_mix(shape->skeleton, shape->count);
}

static void parse(const char *description, struct shape *shape)
{
    shape->skeleton = shape->count = 0;
    shape->has_weights = false;
    for (const char *word = description; *word; word += strcspn(word, " "), word += *word == ' ') {
        size_t length = strcspn(word, " "), label = strcspn(word, " =");
        if (label < length && is_one_of(word, label, "algo align"))
            continue;
        bool is_data = label < length && isdigit((unsigned char)word[label + 1]) &&
                       !is_one_of(word, label, "w stride pad dilation groups window hidden layers ranks");
        shape->has_weights |= label < length && is_one_of(word, label, "w hidden");
        for (size_t i = 0; i < (is_data ? label : length); i++)
            shape->skeleton = cs_mix(shape->skeleton, (unsigned char)word[i]);
        if (is_data)
            read_numbers(shape, word, label);
    }
}

struct column {
    struct number first;
    uint64_t least;
    uint64_t most;
    uint64_t values; /* a hash of them all, in order */
    uint64_t previous;
    bool doubles; /* each value is about twice or half the one before */
};

static unsigned read_columns(const struct cs_model *model, const struct cs_family *family, struct column *columns)
{
    struct shape shape = {0};

    CS_EACH(config, family->configs) {
        parse(model->configs.items[*config].description, &shape);
        for (unsigned i = 0; i < shape.count; i++) {
            struct column *column = &columns[i];
            uint64_t value = shape.numbers[i].value;
            if (config == family->configs.items)
                *column = (struct column){shape.numbers[i], value, value, 0, value, true};
            else
                column->doubles &= (double)MAX(value, column->previous) >= 1.7 * (double)MIN(value, column->previous);
            column->least = MIN(column->least, value);
            column->most = MAX(column->most, value);
            column->values = cs_mix(column->values, value);
            column->previous = value;
        }
    }
    return shape.count;
}

static char *name_dimension(const char *description, const struct number *number)
{
    static const struct {
        const char *titles;
        unsigned rank;
        const char *axes[5];
    } meanings[] = {
        {"attention", 4, {"batch size", "number of heads", "sequence length", "head size"}},
        {"rnn", 3, {"sequence length", "batch size", "input size"}},
        {"conv pool batchnorm", 4, {"batch size", "channels", "height", "width"}},
        {"conv pool batchnorm", 5, {"batch size", "channels", "depth", "height", "width"}},
    };

    for (size_t i = 0; i < CS_COUNT(meanings); i++)
        if (number->rank == meanings[i].rank && is_one_of(description, strcspn(description, " "), meanings[i].titles))
            return cs_copy(meanings[i].axes[number->axis]);
    if (number->rank == 1)
        return cs_format("%.*s", number->label_length, number->label);
    return cs_format("dimension %u of %.*s", number->axis, number->label_length, number->label);
}

/* Dimensions that move together are one size. Returns how many sizes vary. */
static unsigned describe_variation(const char *description, const struct column *columns, unsigned count, char **text)
{
    bool told[MAX_NUMBERS] = {false};
    unsigned sizes = 0;

    for (unsigned i = 0; i < count; i++) {
        char *names = NULL;
        if (told[i] || columns[i].least == columns[i].most)
            continue;
        for (unsigned j = i; j < count; j++) {
            char *name = columns[j].values == columns[i].values ? name_dimension(description, &columns[j].first) : NULL;
            told[j] |= name != NULL;
            if (name && (!names || !strstr(names, name) || strlen(name) == 1))
                cs_append(&names, "%s%s", names ? " and " : "", name);
            free(name);
        }
        cs_append(text, "%s%s from %llu to %llu", sizes++ ? ", and " : "", names ? names : "",
                  (unsigned long long)columns[i].least, (unsigned long long)columns[i].most);
        free(names);
    }
    return sizes;
}

/* These have no weights, and a network's layers all run them at one size. */
static bool is_planned(const char *description)
{
    return cs_starts_with(description, "attention") || cs_starts_with(description, "fft");
}

static bool is_pyramid(const struct column *columns, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (columns[i].least != columns[i].most && !(columns[i].doubles && columns[i].first.axis >= 2))
            return false;
    return true;
}

static bool keeps_arriving(const struct cs_model *model, struct cs_family *family, const struct cs_setup *last)
{
    const char *description = model->configs.items[family->configs.items[0]].description;
    struct column columns[MAX_NUMBERS] = {0};
    size_t members = family->configs.count;
    struct shape shape;

    if (members < LEAST_WITH_WEIGHTS)
        return false;
    parse(description, &shape);
    unsigned count = read_columns(model, family, columns);
    unsigned sizes = describe_variation(description, columns, count, &family->variation);
    if (!sizes || (members <= MOST_IN_A_STEP && (cs_is_early(model, last) || is_pyramid(columns, count))))
        return false;
    if (shape.has_weights)
        return true;
    if (is_planned(description))
        return sizes == 1 || (members > MOST_IN_A_STEP && !cs_is_early(model, last));
    return sizes <= 2 && members >= (sizes == 1 ? LEAST_WITHOUT_WEIGHTS : LEAST_WITH_TWO_SIZES) &&
           !cs_is_early(model, last);
}

void cs_find_families(struct cs_model *model)
{
    CS_VECTOR(const struct cs_setup *) latest = {0};
    bool *placed = cs_alloc(model->configs.count, sizeof *placed);
    struct cs_map index = {0};
    struct shape shape;
    size_t kept = 0;

    CS_EACH(setup, model->setups) {
        const struct cs_config *config = &model->configs.items[setup->config];
        if (placed[setup->config] || config->key->role == CS_ROLE_LAUNCH)
            continue;
        placed[setup->config] = true;
        parse(config->description, &shape);
        if (!shape.count)
            continue;
        /* A product has no weights to tell one layer's from another's, so it is known by its stack. */
        uint64_t stack = config->key->python ? config->key->python : config->key->native;
        stack = shape.has_weights || is_planned(config->description) ? 0 : stack;
        size_t at = cs_map_intern(&index, cs_mix(cs_mix(shape.skeleton, config->context), stack), latest.count);
        if (at == latest.count) {
            (void)CS_PUSH(model->families);
            (void)CS_PUSH(latest);
        }
        *CS_PUSH(model->families.items[at].configs) = setup->config;
        latest.items[at] = setup;
    }
    for (size_t i = 0; i < latest.count; i++) {
        struct cs_family *family = &model->families.items[i];
        if (keeps_arriving(model, family, latest.items[i])) {
            model->families.items[kept++] = *family;
        } else {
            free(family->configs.items);
            free(family->variation);
        }
    }
    model->families.count = kept;
    cs_map_free(&index);
    free(latest.items);
    free(placed);
}
