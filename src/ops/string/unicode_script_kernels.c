/* UnicodeScript: each code point's script, as ICU numbers them. */
#include <stdlib.h>
#include <unictype.h>

#include "ops/string/strings.h"

enum { NO_CODE_POINT = -1, COMMON = 0, LATIN = 25, UNKNOWN = 103 };

typedef struct {
  char name[23]; /* First, so that strcmp compares an entry. */
  uint8_t code;
} script_code;

/* In order of name. */
/* clang-format off */
static const script_code codes[] = {
    {"Adlam", 167}, {"Ahom", 161}, {"Anatolian_Hieroglyphs", 156}, {"Arabic", 2}, {"Armenian", 3},
    {"Avestan", 117}, {"Balinese", 62}, {"Bamum", 130}, {"Bassa_Vah", 134}, {"Batak", 63},
    {"Bengali", 4}, {"Bhaiksuki", 168}, {"Bopomofo", 5}, {"Brahmi", 65}, {"Braille", 46},
    {"Buginese", 55}, {"Buhid", 44}, {"Canadian_Aboriginal", 40}, {"Carian", 104},
    {"Caucasian_Albanian", 159}, {"Chakma", 118}, {"Cham", 66}, {"Cherokee", 6},
    {"Chorasmian", 189}, {"Common", 0}, {"Coptic", 7}, {"Cuneiform", 101}, {"Cypriot", 47},
    {"Cypro_Minoan", 193}, {"Cyrillic", 8}, {"Deseret", 9}, {"Devanagari", 10},
    {"Dives_Akuru", 190}, {"Dogra", 178}, {"Duployan", 135}, {"Egyptian_Hieroglyphs", 71},
    {"Elbasan", 136}, {"Elymaic", 185}, {"Ethiopic", 11}, {"Georgian", 12}, {"Glagolitic", 56},
    {"Gothic", 13}, {"Grantha", 137}, {"Greek", 14}, {"Gujarati", 15}, {"Gunjala_Gondi", 179},
    {"Gurmukhi", 16}, {"Han", 17}, {"Hangul", 18}, {"Hanifi_Rohingya", 182}, {"Hanunoo", 43},
    {"Hatran", 162}, {"Hebrew", 19}, {"Hiragana", 20}, {"Imperial_Aramaic", 116}, {"Inherited", 1},
    {"Inscriptional_Pahlavi", 122}, {"Inscriptional_Parthian", 125}, {"Javanese", 78},
    {"Kaithi", 120}, {"Kannada", 21}, {"Katakana", 22}, {"Kayah_Li", 79}, {"Kharoshthi", 57},
    {"Khitan_Small_Script", 191}, {"Khmer", 23}, {"Khojki", 157}, {"Khudawadi", 145}, {"Lao", 24},
    {"Latin", 25}, {"Lepcha", 82}, {"Limbu", 48}, {"Linear_A", 83}, {"Linear_B", 49}, {"Lisu", 131},
    {"Lycian", 107}, {"Lydian", 108}, {"Mahajani", 160}, {"Makasar", 180}, {"Malayalam", 26},
    {"Mandaic", 84}, {"Manichaean", 121}, {"Marchen", 169}, {"Masaram_Gondi", 175},
    {"Medefaidrin", 181}, {"Meetei_Mayek", 115}, {"Mende_Kikakui", 140}, {"Meroitic_Cursive", 141},
    {"Meroitic_Hieroglyphs", 86}, {"Miao", 92}, {"Modi", 163}, {"Mongolian", 27}, {"Mro", 149},
    {"Multani", 164}, {"Myanmar", 28}, {"Nabataean", 143}, {"Nandinagari", 187},
    {"New_Tai_Lue", 59}, {"Newa", 170}, {"Nko", 87}, {"Nushu", 150},
    {"Nyiakeng_Puachue_Hmong", 186}, {"Ogham", 29}, {"Ol_Chiki", 109}, {"Old_Hungarian", 76},
    {"Old_Italic", 30}, {"Old_North_Arabian", 142}, {"Old_Permic", 89}, {"Old_Persian", 61},
    {"Old_Sogdian", 184}, {"Old_South_Arabian", 133}, {"Old_Turkic", 88}, {"Old_Uyghur", 194},
    {"Oriya", 31}, {"Osage", 171}, {"Osmanya", 50}, {"Pahawh_Hmong", 75}, {"Palmyrene", 144},
    {"Pau_Cin_Hau", 165}, {"Phags_Pa", 90}, {"Phoenician", 91}, {"Psalter_Pahlavi", 123},
    {"Rejang", 110}, {"Runic", 32}, {"Samaritan", 126}, {"Saurashtra", 111}, {"Sharada", 151},
    {"Shavian", 51}, {"Siddham", 166}, {"SignWriting", 112}, {"Sinhala", 33}, {"Sogdian", 183},
    {"Sora_Sompeng", 152}, {"Soyombo", 176}, {"Sundanese", 113}, {"Syloti_Nagri", 58},
    {"Syriac", 34}, {"Tagalog", 42}, {"Tagbanwa", 45}, {"Tai_Le", 52}, {"Tai_Tham", 106},
    {"Tai_Viet", 127}, {"Takri", 153}, {"Tamil", 35}, {"Tangsa", 195}, {"Tangut", 154},
    {"Telugu", 36}, {"Thaana", 37}, {"Thai", 38}, {"Tibetan", 39}, {"Tifinagh", 60},
    {"Tirhuta", 158}, {"Toto", 196}, {"Ugaritic", 53}, {"Vai", 99}, {"Vithkuqi", 197},
    {"Wancho", 188}, {"Warang_Citi", 146}, {"Yezidi", 192}, {"Yi", 41}, {"Zanabazar_Square", 177},
};
/* clang-format on */

static int compare_names(const void *name, const void *entry) { return strcmp(name, entry); }

static int32_t script_of(int32_t point) {
  if (point < 0 || point > 0x10FFFF) return NO_CODE_POINT;
  if (point < 0x80) return (point | 0x20) >= 'a' && (point | 0x20) <= 'z' ? LATIN : COMMON;
  const uc_script_t *script = uc_script((ucs4_t)point);
  const script_code *found =
      script ? bsearch(script->name, codes, TFRT_COUNT_OF(codes), sizeof *codes, compare_names)
             : NULL;
  return found ? found->code : UNKNOWN;
}

static tfrt_status unicode_script_run(const void *state, tfrt_context *context) {
  (void)state;
  const int32_t *points = tfrt_input(context, 0)->data;
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &output));
  for (int64_t i = 0; i < output->count; i++) ((int32_t *)output->data)[i] = script_of(points[i]);
  return NULL;
}

const tfrt_kernel_def tfrt_unicode_script_kernels[] = {
    {.op = "UnicodeScript", .run = unicode_script_run},
    {0},
};
