//! The file that `toolbay data export` writes: a header, a line of JSON for each record, and an end.

use super::record::Record;
use crate::config::values::{Name, PluginName, Variable};
use crate::store::sql::UNKNOWN_KIND;
use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::{BufRead, Read, Write};
use toolbay_sandbox::Subject;

const VERSION: u64 = 1;
/// A value of 8 MiB can be six times as long once it is escaped.
const MAX_LINE: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Header {
    toolbay_export: u64,
}

pub struct ArchiveWriter<W> {
    out: W,
    records: u64,
    digest: Sha256,
}

impl<W: Write> ArchiveWriter<W> {
    pub fn new(out: W) -> std::io::Result<Self> {
        let mut writer = Self { out, records: 0, digest: Sha256::new() };
        writer.write_line(&Header { toolbay_export: VERSION })?;
        Ok(writer)
    }

    fn write_line(&mut self, line: &impl Serialize) -> std::io::Result<()> {
        let mut line = serde_json::to_vec(line)?;
        line.push(b'\n');
        self.digest.update(&line);
        self.out.write_all(&line)
    }

    pub fn put(&mut self, record: &Record) -> std::io::Result<()> {
        self.records += 1;
        self.write_line(record)
    }

    pub fn finish(mut self) -> std::io::Result<()> {
        let sha256 = Some(hex::encode(self.digest.finalize_reset()));
        self.write_line(&Record::End { records: self.records, sha256 })?;
        self.out.flush()
    }
}

pub struct ArchiveReader<R> {
    source: R,
    line: String,
    line_number: u64,
    records: u64,
    is_in_space: bool,
    digest: Sha256,
}

impl<R: BufRead> ArchiveReader<R> {
    pub fn new(source: R) -> anyhow::Result<Self> {
        let mut reader =
            Self { source, line: String::new(), line_number: 0, records: 0, is_in_space: false, digest: Sha256::new() };
        let header = match reader.read_line() {
            Ok(true) => serde_json::from_str::<Header>(reader.content()).ok(),
            _ => None,
        };
        let header = header.context("it is not a file that `toolbay data export` wrote, uncompressed and in UTF-8")?;
        ensure!(header.toolbay_export <= VERSION, "a newer Toolbay wrote it");
        reader.add_to_digest();
        Ok(reader)
    }

    /// The line, without what an editor may have put around it.
    fn content(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim()
    }

    fn add_to_digest(&mut self) {
        self.digest = std::mem::take(&mut self.digest).chain_update(self.content()).chain_update("\n");
    }

    /// Reads the next line that is not empty, and says whether there was one.
    fn read_line(&mut self) -> anyhow::Result<bool> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let length = (&mut self.source).take(MAX_LINE).read_line(&mut self.line)?;
            ensure!((length as u64) < MAX_LINE, "it is longer than 64 MiB");
            if length == 0 || !self.line.trim().is_empty() {
                return Ok(length > 0);
            }
        }
    }

    /// It gives `None` only once it has found the file to be whole.
    pub fn next(&mut self) -> anyhow::Result<Option<Record>> {
        self.read_record().map_err(|error| anyhow!("line {}: {error:#}", self.line_number))
    }

    fn read_record(&mut self) -> anyhow::Result<Option<Record>> {
        const CUT_SHORT: &str = "the file is cut short";
        ensure!(self.read_line()?, CUT_SHORT);
        let record = match serde_json::from_str(&self.line) {
            Ok(record) => record,
            Err(error) if error.is_eof() => bail!(CUT_SHORT),
            // The parser's own message could quote a tenant's data.
            Err(error) => bail!("this is no record of an export (column {})", error.column()),
        };
        if let Record::End { records: expected, sha256 } = record {
            ensure!(expected == self.records, "the file should have {expected} records, and has {}", self.records);
            ensure!(
                sha256.is_none_or(|sha256| sha256 == hex::encode(self.digest.finalize_reset())),
                "the file has been damaged or changed since it was exported; if you changed it yourself, take \
                 `sha256` out of its last line"
            );
            ensure!(!self.read_line()?, "something follows the end of the export; import each export by itself");
            return Ok(None);
        }
        self.check(&record)?;
        self.records += 1;
        self.add_to_digest();
        Ok(Some(record))
    }

    fn check(&mut self, record: &Record) -> anyhow::Result<()> {
        let (tenant, subject) = match record {
            Record::Entry { .. } => {
                ensure!(self.is_in_space, "an entry must follow its space");
                return Ok(());
            }
            Record::Space(space) => {
                space.plugin.parse::<PluginName>().map_err(anyhow::Error::msg)?;
                (&space.tenant, space.subject.as_str())
            }
            Record::Secret { of, .. } => {
                if let Some(plugin) = of.plugin() {
                    plugin.parse::<PluginName>().map_err(anyhow::Error::msg)?;
                }
                of.name_of_secret().parse::<Variable>().map_err(anyhow::Error::msg)?;
                (&of.tenant, of.subject.as_str())
            }
            Record::Alias { tenant, subject, .. } => (tenant, subject.as_str()),
            Record::Tenant { name, .. } => (name, ""),
            Record::End { .. } => return Ok(()),
        };
        self.is_in_space = matches!(record, Record::Space(_));
        tenant.parse::<Name>().map_err(anyhow::Error::msg)?;
        let is_subject = subject.is_empty() || subject.starts_with(UNKNOWN_KIND) || Subject::from_id(subject).is_some();
        ensure!(is_subject, "a subject must be `key:NAME`, `token:NAME` or empty");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::record::{SpaceName, Value};
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn records(key: &str, value: &[u8]) -> Vec<Record> {
        vec![
            Record::Space(SpaceName { tenant: "a".into(), plugin: "p".into(), subject: "key:ann".into() }),
            Record::Entry { bucket: "b".into(), key: key.into(), value: Value(value.into()) },
        ]
    }

    fn written(records: &[Record]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut writer = ArchiveWriter::new(&mut file).unwrap();
        records.iter().for_each(|record| writer.put(record).unwrap());
        writer.finish().unwrap();
        file
    }

    fn read(file: &[u8]) -> anyhow::Result<Vec<Record>> {
        let mut reader = ArchiveReader::new(file)?;
        std::iter::from_fn(|| reader.next().transpose()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_entry_comes_back_as_it_was(key in any::<String>(), text in "(?s).*", bytes in any::<Vec<u8>>()) {
            for value in [text.as_bytes(), &bytes] {
                prop_assert_eq!(read(&written(&records(&key, value))).unwrap(), records(&key, value));
            }
        }
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused() {
        let file = written(&records("k", b"value"));
        for length in 0..file.len() - 1 {
            assert!(read(&file[..length]).is_err(), "it was read at {length} bytes");
        }
    }

    #[test]
    fn a_mark_line_endings_and_empty_lines_change_nothing() {
        let file = String::from_utf8(written(&records("k", b"a\nb"))).unwrap();
        let saved = format!("\u{feff}{}", file.replace('\n', "\r\n\r\n"));
        assert_eq!(read(saved.as_bytes()).unwrap(), records("k", b"a\nb"));
    }
}
