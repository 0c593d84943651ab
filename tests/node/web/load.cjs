// Runs one of the scripts inside the script server, which collects what it prints.

module.exports = async (name, print) => {
  console.log = (...words) => print(words.join(" "));
  await import(`./${name}.mjs`);
};
