module.exports = async (print) => {
  const printable = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index));
  const words = [
    "",
    "ab",
    "Ab",
    "aB",
    "áb",
    "àb",
    "a b",
    "a-b",
    "a_b",
    "file10",
    "file2",
    "File02",
    "file2.txt",
    "zebra",
  ];
  words.push(
    "Émile",
    "e\u0301mile",
    "Straße",
    "strasse",
    "Strauss",
    "Øl",
    "Ola",
    "Łódź",
    "€5",
    "😀",
    "яма",
    "Ёж",
    "中",
    "β",
  );
  for (const options of [
    undefined,
    { numeric: true },
    { sensitivity: "base" },
    { sensitivity: "accent" },
    { sensitivity: "case" },
    { caseFirst: "upper" },
    { ignorePunctuation: true },
  ]) {
    print(options, printable.toSorted(new Intl.Collator("en", options).compare).join(""));
    print(words.toSorted((one, other) => one.localeCompare(other, undefined, options)));
  }
  print("a".localeCompare("B"), "b".localeCompare("b"), "2025-01-10".localeCompare("2025-01-09"));

  const text = "Don't stop, 3.5 e\u0301 👩‍👩‍👧🇩🇪\ud800! Next one.\r\n";
  for (const granularity of ["grapheme", "word", "sentence"]) {
    const segments = new Intl.Segmenter("en", { granularity }).segment(text);
    print(Array.from(segments, ({ segment, index, isWordLike }) => [segment.length, index, isWordLike]));
    print(segments.containing(22).index, segments.containing(99));
  }

  for (const locale of ["en", "de", "ru", "ja"]) {
    for (const type of ["cardinal", "ordinal"]) {
      const rules = new Intl.PluralRules(locale, { type });
      print(
        [0, 1, 2, 3, 11, 21, 1.5].map((number) => rules.select(number)),
        rules.resolvedOptions().pluralCategories.sort(),
      );
    }
    for (const options of [{}, { numeric: "auto" }, { style: "narrow" }]) {
      const format = new Intl.RelativeTimeFormat(locale, options);
      print(
        [-1234, -2, -1, -0, 0, 1, 1.5, 5].map((number) => [
          format.format(number, "days"),
          format.format(number, "hour"),
        ]),
      );
    }
    for (const type of ["conjunction", "disjunction"]) {
      print([0, 1, 2, 3, 4].map((count) => new Intl.ListFormat(locale, { type }).format([..."abcd"].slice(0, count))));
    }
  }
  const nameOf = (type, code) => new Intl.DisplayNames(["en"], { type }).of(code);
  print(nameOf("region", "DE"), nameOf("language", "pt-BR"), nameOf("language", "ja-JP"), nameOf("currency", "EUR"));
  print(Intl.getCanonicalLocales(["EN-us", "zh-hant-tw"]), String(new Intl.Locale("en-u-hc-h23", { region: "GB" })));
  for (const locale of ["en", "en-GB", "ar", "zh-TW"].map((tag) => new Intl.Locale(tag))) {
    print(String(locale.maximize()), locale.weekInfo);
  }
  print(Intl.supportedValuesOf("timeZone").includes("Europe/Paris"));
};
