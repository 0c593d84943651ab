module.exports = async (print) => {
  const dates = ["2024-01-05T00:07:09.045Z", "2025-07-23T19:30:00Z"].map((text) => new Date(text));
  const day = { year: "numeric", month: "2-digit", day: "2-digit" };
  const time = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  const optionSets = [
    {},
    day,
    { ...day, ...time, hour12: false },
    { ...day, ...time, timeZone: "America/New_York", timeZoneName: "short" },
    { ...time, fractionalSecondDigits: 3, hourCycle: "h23", timeZone: "Asia/Kolkata" },
    { weekday: "long", year: "numeric", month: "long", day: "numeric" },
    { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", hour12: true },
    { month: "long" },
    { month: "short", year: "2-digit" },
    { weekday: "long" },
    { hour: "numeric", timeZone: "Europe/Berlin" },
    { hour: "numeric", minute: "numeric", timeZone: "-03:30", timeZoneName: "longOffset" },
  ];
  for (const locale of [
    undefined,
    "en-GB",
    "en-CA",
    "de",
    "fr-FR",
    "sv-SE",
    "ja-JP",
    "zh-CN",
    "ru-RU",
    "pt-BR",
    "ko",
  ]) {
    for (const date of dates) {
      for (const options of optionSets) {
        const texts = ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].map((name) =>
          date[name](locale, options),
        );
        print(locale, options, texts);
      }
      for (const dateStyle of ["full", "long", "medium", "short"]) {
        print(locale, dateStyle, date.toLocaleString(locale, { dateStyle, timeStyle: "medium" }));
      }
    }
  }

  for (const timeZone of ["UTC", "america/los_angeles", "Europe/London", "Australia/Adelaide", "Asia/Kathmandu"]) {
    for (const timeZoneName of ["short", "long", "shortOffset", "longOffset"]) {
      print(dates.map(Intl.DateTimeFormat("en-US", { timeZone, timeZoneName }).format));
    }
  }
  const format = new Intl.DateTimeFormat("en-us", { ...day, hour: "numeric", era: "short", timeZone: "Asia/Tokyo" });
  print(format.formatToParts(dates[0]), format.format(new Date("-000044-03-15")), format.resolvedOptions());
  print(dates[1].toLocaleString("default", { dateStyle: "full", timeStyle: "full" }), new Date(NaN).toLocaleString());

  for (const mistake of [{ timeZone: "Mars/Olympus" }, { month: "huge" }, { dateStyle: "full", day: "numeric" }]) {
    try {
      print(new Intl.DateTimeFormat("en", mistake).format());
    } catch (error) {
      print(error.name);
    }
  }
};
