//! The number of threads shows neither in a file nor in an error.

use std::path::Path;
use std::rc::Rc;

use h5keel_engine::dataset::Request;
use h5keel_engine::error::Result;
use h5keel_engine::properties::{DatasetCreation, FileCreation};
use h5keel_engine::{File, Intent};
use h5keel_format::Extent;
use h5keel_format::datatype::{ByteOrder, Conversion, Datatype, FloatFields};
use h5keel_format::filter::Filter;
use h5keel_io::Posix;
use h5keel_protocol::{Comm, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;

#[derive(Clone, Copy, Debug)]
struct Case {
    ranks: u32,
    /// The elements of a chunk, of one write by one rank, and of all its writes.
    chunk: u64,
    piece: u64,
    each: u64,
    collective: bool,
}

/// Stretches that suit deflate's fixed codes take turns with stretches that do not, so its trials matter.
fn value(index: u64) -> i32 {
    let noise = index.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 62;
    (if index / 1700 % 3 == 1 && index % (1 << 19) < 100_000 { noise } else { index / 1700 }) as i32
}

fn seat(comm: Rc<dyn Comm>, threads: u32) -> Seat {
    let mut seat = Seat::new(comm, Rc::new(Posix));
    seat.settings.push(("H5KEEL_THREADS", threads.to_string()));
    seat
}

fn create_timeless(seat: &Seat, path: &Path) -> Rc<File> {
    let mut properties = FileCreation::default();
    properties.group.object.track_times = false;
    let intent = Intent::Create { properties: &properties, exclusive: true };
    h5keel_engine::open(seat.environment(), Ok((path, intent)), &seat.access).unwrap()
}

impl Case {
    /// Returns the file, and how many messages rank 0 has sent.
    fn write(self, path: &Path, threads: u32) -> (Vec<u8>, u64) {
        let name = path.to_owned();
        let outcomes = Simulation::new(self.ranks).run(move |comm| {
            let start = self.each * u64::from(comm.rank());
            let file = create_timeless(&seat(comm, threads), &name);
            let mut creation = chunked(&[self.chunk], &[Filter::SHUFFLE, Filter::DEFLATE, Filter::FLETCHER32]);
            creation.object.track_times = false;
            let data = create(&file, "data", &Extent::fixed(&[self.each * u64::from(self.ranks)]), &creation).unwrap();
            for start in (start..start + self.each).step_by(self.piece as usize) {
                let values = Vec::from_iter((start..start + self.piece).map(value));
                write(&data, block(&data, &[start], &[self.piece]), &values, self.collective).unwrap();
            }
            file.close().unwrap();
        });
        (std::fs::read(path).unwrap(), outcomes[0].traffic.sent)
    }

    /// Each rank reads what the next has written. Returns the errors.
    fn read(self, path: &Path, threads: u32) -> Vec<Option<String>> {
        let name = path.to_owned();
        let outcomes = Simulation::new(self.ranks).run(move |comm| -> Result<()> {
            let start = self.each * u64::from((comm.rank() + 1) % self.ranks);
            let data = dataset(&seat(comm, threads).open(&name, Open::Read)?, "data")?;
            let values = read(&data, block(&data, &[start], &[self.each]), self.collective)?;
            assert!(values.into_iter().eq((start..start + self.each).map(value)), "{self:?}");
            Ok(())
        });
        outcomes.into_iter().map(|outcome| outcome.value.err().map(|error| error.to_string())).collect()
    }

    /// Returns how many messages rank 0 sends to write with one thread, and with several.
    fn check(self) -> [u64; 2] {
        let directories = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [first, second] = directories.each_ref().map(|directory| directory.path().join("file.h5"));
        let ((mut alone, many), (helped, few)) = (self.write(&first, 1), self.write(&second, 5));
        assert!(alone == helped, "{self:?}");
        assert_eq!(self.read(&second, 5), vec![None; self.ranks as usize]);

        // Each stream begins with zlib's header for the fastest level or, if it is mostly runs, for the next.
        let streams = Vec::from_iter((0..alone.len()).filter(|at| matches!(alone[*at..], [0x78, 0x01 | 0x5e, ..])));
        streams[streams.len() / 3..][..streams.len() / 3].iter().for_each(|at| alone[*at] ^= 1);
        std::fs::write(&first, alone).unwrap();
        let errors = self.read(&first, 1);
        assert!(errors.iter().flatten().any(|error| error.contains("Fletcher32")), "{errors:?}");
        assert_eq!(self.read(&first, 5), errors);
        [many, few]
    }
}

#[test]
fn short_chunks_are_the_same_with_any_threads() {
    Case { ranks: 1, chunk: 100, piece: 210_000, each: 210_000, collective: true }.check();
}

#[test]
fn chunks_from_the_cache_are_the_same_with_any_threads() {
    Case { ranks: 1, chunk: 128, piece: 10_000, each: 140_000, collective: false }.check();
}

#[test]
fn joined_rounds_leave_each_chunk_in_its_place() {
    let [many, few] = Case { ranks: 2, chunk: 30_000, piece: 1_100_000, each: 1_100_000, collective: true }.check();
    assert!(few < many, "{few} messages against {many}");
}

#[test]
fn journals_are_replayed_alike_with_any_threads() {
    Case { ranks: 2, chunk: 30_000, piece: 280_000, each: 560_000, collective: false }.check();
}

#[test]
fn threads_convert_every_element_of_a_long_run() {
    const COUNT: usize = 100_003;
    let directory = tempfile::tempdir().unwrap();
    let file = create_timeless(&seat(Rc::new(Solo), 3), &directory.path().join("file.h5"));
    let data = create(&file, "data", &Extent::fixed(&[COUNT as u64]), &DatasetCreation::default()).unwrap();
    let all = block(&data, &[0], &[COUNT as u64]).unwrap();
    // From 1,024 to 2,047, the 16-bit floats are the whole numbers.
    let steps = || (0..COUNT).map(|index| (index % 1021) as u16);
    write(&data, Ok(all.clone()), &Vec::from_iter(steps().map(|step| 1024 + i32::from(step))), false).unwrap();
    let conversion = Conversion::new(&int(), &Datatype::float(FloatFields::F16, ByteOrder::NATIVE)).unwrap();
    assert!(conversion.portable().is_some());
    let request = Request { conversion, file_space: all.clone(), memory_space: all, memory_heap: None };
    let mut halves = vec![0; 2 * COUNT];
    data.read(Ok((&request, halves.as_mut_slice().into())), &transfer(false)).unwrap();
    assert!(halves.into_iter().eq(steps().flat_map(|step| (0x6400 + step).to_ne_bytes())));
}
