"""The part of the SDK that runs only inside WebAssembly. Importing `app` is the build."""
