module.exports = async (print) => {
  print(Intl.DateTimeFormat().resolvedOptions().timeZone);
  for (const date of [new Date("2025-01-15T03:00:00Z"), new Date(2025, 6, 1, 12), new Date("2025-11-02T12:00")]) {
    print(date, date.getHours(), date.getTimezoneOffset(), String(date), date.toLocaleString());
    print(new Date(String(date)).getTime() === date.getTime());
  }
};
