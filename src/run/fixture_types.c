/* Gives a fixture's columns their types. */
#include "base/text.h"
#include "run/fixture.h"

#include <string.h>

enum { DECIMAL_DIGITS = 18 };

gboolean
text_is_number (const char *text)
{
  char *end;

  (void) g_ascii_strtod (text, &end);
  return end != text && *end == '\0' && text[strspn (text, "+-.eE" G_CSET_DIGITS)] == '\0';
}

gboolean
field_position (const char *text, AxisKind kind, const Zone *zone, Position *position)
{
  return instant_parse (text, kind == AXIS_INSTANT ? zone : zone_utc (), position, NULL)
         && (kind != AXIS_DATE || *position % DAY == 0);
}

/* What a column's values look like so far. Of two numbers, or two times, the later family wins. */
typedef struct {
  const char *name;
  TypeFamily family; /* TYPE_OTHER while all are NULL */
  gsize digits, scale;
} Guess;

static TypeFamily
family_of (const Field *field, Guess *guess)
{
  const char *text = field->text, *digits = text + (*text == '-');
  gsize whole = strspn (digits, G_CSET_DIGITS);
  Instant instant;

  if (text_among (text, "true false") && !field->is_text)
    return TYPE_BOOLEAN;
  /* A code such as 007 is text. */
  if (text_is_number (text) && !field->is_text && *text != '+' && (whole < 2 || *digits != '0')) {
    guess->digits = MAX (guess->digits, whole);
    guess->scale = MAX (guess->scale, digits[whole] == '.' ? strlen (digits + whole + 1) : 0);
    return strpbrk (text, "eE") != NULL ? TYPE_FLOAT : digits[whole] ? TYPE_DECIMAL : TYPE_INTEGER;
  }
  /* Times are often quoted for their colons, so only a quoted date is text. */
  const char *clock = strchr (text, ':');
  if ((field->is_text && clock == NULL) || whole != 4
      || !instant_parse (text, zone_utc (), &instant, NULL))
    return TYPE_TEXT;
  return clock == NULL ? TYPE_DATE : strpbrk (clock, "Zz+-Uu") ? TYPE_INSTANT : TYPE_TIMESTAMP;
}

static void
widen (Guess *guess, TypeFamily family)
{
  int low = MIN (guess->family, family), high = MAX (guess->family, family);
  gboolean fit = low == TYPE_OTHER || low == high || low >= TYPE_DATE
                 || (low >= TYPE_INTEGER && high <= TYPE_FLOAT);

  if (!fit)
    guess->family = TYPE_TEXT;
  else if (family > guess->family)
    guess->family = family;
}

static Guess *
get_guess (GArray *guesses, const char *name)
{
  Guess empty = { .name = name };

  for (guint i = 0; i < guesses->len; i++)
    if (text_same (g_array_index (guesses, Guess, i).name, name))
      return &g_array_index (guesses, Guess, i);
  g_array_append_val (guesses, empty);
  return &g_array_index (guesses, Guess, guesses->len - 1);
}

static void
guess_from (GArray *guesses, const Rows *rows)
{
  for (guint r = 0; rows->rows != NULL && r < rows->rows->len; r++)
    for (guint i = 0; i < ROW (rows, r)->fields->len; i++) {
      const Field *field = FIELD (ROW (rows, r), i);
      Guess *guess = get_guess (guesses, field->column);
      if (field->text != NULL)
        widen (guess, family_of (field, guess));
    }
}

static char *
guessed_type (const Guess *guess, const Fixture *fixture)
{
  static const char *const types[] = {
    [TYPE_OTHER] = "text",          [TYPE_BOOLEAN] = "boolean",        [TYPE_INTEGER] = "bigint",
    [TYPE_TEXT] = "text",           [TYPE_FLOAT] = "double precision", [TYPE_DATE] = "date",
    [TYPE_TIMESTAMP] = "timestamp", [TYPE_INSTANT] = "timestamptz",
  };
  TypeFamily family = guess->family;

  /* The project says `timezone` of a time column that has none. One mistyped time must not turn it
   * into text. */
  if (text_same (guess->name, fixture->time) && family != TYPE_DATE && family != TYPE_INSTANT)
    family =
        fixture->source != NULL && fixture->source->zone != NULL ? TYPE_TIMESTAMP : TYPE_INSTANT;
  if (family == TYPE_DECIMAL && guess->digits + guess->scale <= DECIMAL_DIGITS)
    return g_strdup_printf ("decimal(%d,%d)", DECIMAL_DIGITS, (int) guess->scale);
  return g_strdup (types[family == TYPE_DECIMAL ? TYPE_FLOAT : family]);
}

static void
add_pinned (Columns *columns, const Source *source)
{
  for (guint i = 0; source != NULL && source->pins != NULL && i < source->pins->len; i++) {
    const Pin *pin = ITEM (source->pins, i);
    if (columns_find (columns, pin->name) == NULL)
      columns_add (columns, pin->name,
                   g_str_equal (pin->type, "double") ? "double precision" : pin->type);
  }
}

Columns *
fixture_columns (const TestFile *test, const Fixture *fixture, GError **error)
{
  g_autoptr (GArray) guesses = g_array_new (FALSE, FALSE, sizeof (Guess));
  g_autoptr (Columns) columns = columns_new ();

  add_pinned (columns, &fixture->given);
  add_pinned (columns, fixture->source);
  for (guint s = 0; s < test->steps->len; s++)
    for (guint i = 0; i < TEST_STEP (test, s)->edits->len; i++) {
      const Edit *edit = EDIT (TEST_STEP (test, s), i);
      if (edit->fixture == fixture)
        guess_from (guesses, edit->kind == EDIT_INSERT ? &edit->rows : &edit->set);
    }
  for (guint i = 0; i < guesses->len; i++) {
    const Guess *guess = &g_array_index (guesses, Guess, i);
    g_autofree char *type = guessed_type (guess, fixture);
    /* PostgreSQL folds the bare names in a query's SQL. */
    g_autofree char *name = g_ascii_strdown (guess->name, -1);
    if (columns_find (columns, name) == NULL)
      columns_add (columns, name, type);
  }
  if (columns->len > 0)
    return g_steal_pointer (&columns);
  fail_at (error, fixture->given.where,
           "`%s` never has a row, so nothing names its columns" FIX
           "add `tables: { %s: { columns: { id: bigint } } }`",
           fixture->given.name, fixture->given.name);
  return NULL;
}
