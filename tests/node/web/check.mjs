// Each script prints a line for each check, and the tests compare those lines with Node's.

export const { SITE, OTHER_SITE, CLOSED_SITE } = process.env;

export function describeError(error) {
  const { name, message, code, cause } = error;
  return { name, message, code, cause: cause && { message: cause.message, code: cause.code } };
}

/** Prints what `work` gives. A failure ends the script. */
export async function check(name, work) {
  console.log(name, JSON.stringify(await work()));
}

/** Prints how `work` fails. Some messages name the runtime's own parts, so `fields` can leave them out. */
export async function checkFailure(name, work, fields) {
  try {
    await work();
  } catch (error) {
    console.log(name, JSON.stringify(describeError(error), fields));
    return;
  }
  throw new Error(`${name} did not fail`);
}

/** Waits for something that the site has been told to look out for. */
export async function hasHappened(event) {
  return (await fetch(`${SITE}/await?event=${event}`)).json();
}

export async function letHappen(event) {
  await (await fetch(`${SITE}/set?event=${event}`)).text();
}
