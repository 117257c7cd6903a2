//! Test programs, built against each stock HDF5 that is installed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use h5keel_common::tool::{Reply, Severity};
use h5keel_io::{Posix, Volume};
use tempfile::TempDir;

use crate::skip::skip;
use crate::tools::{output, stock2};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Stock {
    dir: TempDir,
    pub major: u8,
}

impl Stock {
    /// Stock 1.10, which every test requires, and 2.2.0 if `H5KEEL_STOCK2` names it.
    pub fn all(program: &str) -> Vec<Self> {
        let mut first = Command::new("h5pcc.mpich");
        first.arg("-shlib");
        let mut second = Command::new(format!("{ROOT}/tests/stock2-compile"));
        second.arg("mpicc");
        let has_first = Command::new("h5pcc.mpich").arg("-show").output().is_ok();
        assert!(has_first, "stock HDF5 1.10 is absent, so nothing can judge this test: run 'make setup'");
        let has_second = stock2().is_some();
        let mut all = Vec::new();
        for (major, mut compiler) in [(1, first)].into_iter().chain(has_second.then_some((2, second))) {
            let dir = TempDir::new().unwrap();
            compiler.args(["-Wall", "-Werror", "-o", "program", &format!("-I{ROOT}/capi-tests")]);
            output(compiler.arg(format!("{ROOT}/tests/{program}.c")).current_dir(&dir));
            all.push(Self { dir, major });
        }
        all
    }

    pub fn newest(program: &str) -> Self {
        Self::all(program).pop().unwrap()
    }

    /// For a test that only 2.2.0 can judge. Without it, the test is counted as skipped.
    #[track_caller]
    pub fn second(program: &str) -> Option<Self> {
        let stock = Self::newest(program);
        if stock.major == 2 { Some(stock) } else { skip("stock HDF5 2.2.0 is absent") }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// What the program prints, given a file and its standard input. A file that exists must first pass our own check.
    pub fn run(&self, file: &Path, input: &str) -> String {
        if file.exists() {
            assert_sound(Rc::new(Posix), file, false);
        }
        fs::write(self.path("input"), input).unwrap();
        output(Command::new(self.path("program")).arg(file).stdin(File::open(self.path("input")).unwrap()))
    }
}

/// As `h5keel check` would find it, with or without `--data`.
pub fn assert_sound(volume: Rc<dyn Volume>, file: &Path, data: bool) {
    let mut hear = |reply| {
        if let Reply::Finding(finding) = reply {
            assert_eq!(finding.severity, Severity::Note, "{finding:?}");
        }
    };
    h5keel_engine::check::check(volume, file, &Default::default(), data, &mut hear).unwrap();
}

/// The folder of files that others wrote. Without it, the test is counted as skipped.
#[track_caller]
pub fn samples() -> Option<PathBuf> {
    let shared = std::env::var("H5KEEL_SHARED").unwrap_or(format!("{ROOT}/../shared"));
    let samples = Path::new(&shared).join("samples");
    if samples.is_dir() { Some(samples) } else { skip("the sample files are absent") }
}

/// What `samples.py` prints of each of the [`samples`].
#[track_caller]
pub fn describe_samples(topic: &str) -> Option<Vec<(PathBuf, String)>> {
    let samples = samples()?;
    let mut python = Command::new("/usr/bin/python3");
    let text = output(python.arg(format!("{ROOT}/tests/indexes/samples.py")).arg(topic).arg(samples));
    let files = text.split("file ").filter_map(|part| part.split_once('\n'));
    let files: Vec<_> = files.map(|(path, lines)| (path.into(), lines.into())).collect();
    assert!(!files.is_empty());
    Some(files)
}

pub fn numbers(line: &str) -> Vec<u64> {
    line.split_whitespace().map(|word| word.parse().unwrap()).collect()
}
