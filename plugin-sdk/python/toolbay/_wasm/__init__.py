"""The part of the SDK that runs only inside WebAssembly. Importing `app` makes the runtime."""
