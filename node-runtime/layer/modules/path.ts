// The library is Node's own code for this module.

import { posix, win32 } from "path-unified";

const flavours = { posix, win32 };
Object.assign(win32, flavours);

export default Object.assign(posix, flavours);
