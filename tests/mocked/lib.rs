//! The plugin that docs/testing.md tests.

#[toolbay_sdk::plugin]
mod plugin {
    use toolbay_sdk::{Result, http};

    #[toolbay_sdk::data]
    struct Forecast {
        celsius: f64,
    }

    /// Get tomorrow's weather.
    #[tool(read_only)]
    fn forecast(city: &str) -> Result<Forecast> {
        let url = format!("{}/forecast", std::env::var("API_BASE")?);
        http::get(&url).query("city", city).bearer(&std::env::var("API_TOKEN")?).send()?.ok()?.json()
    }
}
