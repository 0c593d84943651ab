//! A home folder, a small plugin, and a web server that serves it.

use crate::admin::progress::Progress;
use crate::config::{ConfigSource, UserFolders};
use crate::source::{DownloadProgress, Source, Unwatched};
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;
use toolbay_sandbox::{Manifest, Needs};

pub struct Home {
    pub config_source: ConfigSource,
    folder: TempDir,
}

impl Home {
    pub fn with_config(text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let user_folders = UserFolders::below(folder.path());
        let file = user_folders.config_file();
        let home = Self { config_source: ConfigSource::from_file(user_folders, file), folder };
        home.write("config/toolbay.toml", text.as_bytes());
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: &[u8]) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn config_text(&self) -> String {
        self.config_source.read().unwrap()
    }
}

pub struct NoProgress;

impl Progress for NoProgress {
    fn fetching(&self, _plugin: &str) -> Box<dyn DownloadProgress> {
        Box::new(Unwatched)
    }

    fn compiling(&self, _plugin: &str) -> Box<dyn Send> {
        Box::new(())
    }
}

/// A component with one tool of this name, and a function `open` that cannot be a tool because it returns a resource.
pub fn component(tool: &str, needs: Needs) -> Vec<u8> {
    let text = format!(
        r#"(component
            (core module $module (func (export "one") (result i32) i32.const 1))
            (core instance $core (instantiate $module))
            (type $private (resource (rep i32)))
            (export $handle "handle" (type $private))
            (func (export "{tool}") (result u32) (canon lift (core func $core "one")))
            (func (export "open") (result (own $handle)) (canon lift (core func $core "one"))))"#
    );
    let mut bytes = wat::parse_str(text).unwrap();
    Manifest { needs, ..Manifest::default() }.append_to(&mut bytes).unwrap();
    bytes
}

/// A server on loopback that answers with whatever `body` holds. It ends with the test's runtime.
pub struct Site {
    pub source: Source,
    pub body: Arc<Mutex<Vec<u8>>>,
}

impl Site {
    pub async fn serving(body: Vec<u8>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let source = format!("http://{}/p.wasm", listener.local_addr().unwrap()).parse().unwrap();
        let body = Arc::new(Mutex::new(body));
        let served = body.clone();
        let router = axum::Router::new().fallback(move || std::future::ready(served.lock().clone()));
        tokio::spawn(async move { axum::serve(listener, router).await });
        Self { source, body }
    }
}
