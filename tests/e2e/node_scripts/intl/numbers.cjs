module.exports = async (print) => {
  const numbers = [0, -0.0004, 1, 1.005, -2.5, 1234, 12345.6789, 999999, 1500000, 2.5e13, 1e21, NaN, -Infinity];
  const optionSets = [
    undefined,
    { minimumFractionDigits: 2, maximumFractionDigits: 2 },
    { maximumSignificantDigits: 3, minimumSignificantDigits: 2 },
    { maximumFractionDigits: 0, roundingMode: "halfEven", signDisplay: "exceptZero" },
    { minimumIntegerDigits: 2, useGrouping: false },
    { style: "percent", maximumFractionDigits: 1 },
    { style: "currency", currency: "USD" },
    { style: "currency", currency: "eur" },
    { style: "currency", currency: "JPY" },
    { notation: "compact" },
    { notation: "compact", compactDisplay: "long", maximumFractionDigits: 1 },
    { notation: "scientific" },
  ];
  for (const locale of [undefined, "en-IN", "de-DE", "es", "ja", "ru", "sv-SE"]) {
    for (const options of optionSets) {
      print(
        locale,
        options,
        numbers.map((number) => number.toLocaleString(locale, options)),
      );
    }
  }
  for (const options of [
    { style: "currency", currency: "USD", notation: "compact" },
    { style: "currency", currency: "GBP", currencyDisplay: "name", maximumFractionDigits: 0 },
    { style: "unit", unit: "megabyte", unitDisplay: "long" },
    { style: "unit", unit: "kilometer-per-hour" },
    { style: "currency", currency: "EUR", currencySign: "accounting" },
    { notation: "engineering" },
    { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 5, trailingZeroDisplay: "stripIfInteger" },
  ]) {
    const format = Intl.NumberFormat("en-US", options);
    print(numbers.map(format.format), format.formatToParts(-1234.5), format.resolvedOptions());
  }
  print(12345678901234567890n.toLocaleString(), new Intl.NumberFormat().format("0.12345678901234567890"));
  print(["en", "de"].map((locale) => (-1234.5).toLocaleString(locale, { style: "currency", currency: "CHF" })));
  print([1234, null, "a"].toLocaleString("de"));
};
