// The layer's side of loading an ES module. src/modules/es_loader.rs calls these.

import { isProgram } from "./commonjs";
import { folderOf, urlOfPath } from "./file-urls";
import { loading } from "./native";

export { namesOfBuiltin } from "./builtins";
export { requireResolved } from "./commonjs";

export function describeModule(meta: object, path: string): void {
  Object.assign(meta, {
    url: urlOfPath(path),
    filename: path,
    dirname: folderOf(path),
    main: isProgram(path),
    resolve(specifier: string): string {
      if (specifier.startsWith(".")) {
        return new URL(specifier, urlOfPath(path)).href;
      }
      const target = loading.resolve(path, specifier, true);
      return target.startsWith("node:") ? target : urlOfPath(target);
    },
  });
}
