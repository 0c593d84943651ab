#![cfg(target_arch = "wasm32")]

wit_bindgen::generate!({ inline: "
    package acme:shapes@1.0.0;
    interface geometry {
        enum unit { mm, inch }
        flags style { bold, dashed }
        variant shape { point, circle(f64) }
        record drawing { shape: shape, unit: unit, style: style, label: option<string>, id: u64, image: list<u8> }
        resource pen { constructor(); }
        next: func(drawing: drawing) -> drawing;
    }
    world shapes {
        export geometry;
        export load: func(path: string) -> result<string, string>;
        export spin: func();
    }
" });

use exports::acme::shapes::geometry::{self, Drawing};

struct Shapes;
export!(Shapes);

impl geometry::Guest for Shapes {
    type Pen = Self;

    fn next(drawing: Drawing) -> Drawing {
        Drawing { id: drawing.id + 1, image: drawing.image.into_iter().rev().collect(), ..drawing }
    }
}

impl geometry::GuestPen for Shapes {
    fn new() -> Self {
        Self
    }
}

impl Guest for Shapes {
    fn load(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }

    fn spin() {
        loop {
            std::hint::spin_loop();
        }
    }
}
