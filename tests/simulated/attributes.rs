//! Attributes that several ranks write. Their values are variable-length strings, which a commit moves to the heap.

use std::cell::RefCell;

use h5keel_engine::open_files::Rights;
use h5keel_engine::properties::CloseDegree;
use h5keel_engine::{Attribute, Node};
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, MemoryHeap, Text, TypeError};
use h5keel_format::message::Charset;

use crate::process::*;

/// Holds one string, to which every pointer leads.
#[derive(Default)]
struct OneString {
    given: Vec<u8>,
    taken: RefCell<Vec<u8>>,
}

impl MemoryHeap for OneString {
    fn string(&self, _: usize) -> &[u8] {
        &self.given
    }

    fn bytes(&self, _: usize, len: usize) -> &[u8] {
        &self.given[..len]
    }

    fn allocate(&self, bytes: &[u8], _: bool) -> Result<usize, TypeError> {
        self.taken.replace(bytes.to_vec());
        Ok(1)
    }
}

fn create(node: &Node, name: &str) -> Attribute {
    let stored = Datatype::var_string(Text::C).to_file(node.file.widths()).unwrap();
    let mut attribute = Attribute::new(name.as_bytes(), Charset::Ascii, stored, None, Extent::Scalar).unwrap();
    node.create_attribute(&mut attribute).unwrap();
    attribute
}

fn write(node: &Node, mut attribute: Attribute, text: &str) {
    let conversion = Conversion::new(&Datatype::var_string(Text::C), &attribute.datatype).unwrap();
    let heap = OneString { given: text.into(), ..OneString::default() };
    attribute.assign(&node.file, &conversion, Some(&heap), &1_usize.to_ne_bytes()).unwrap();
    node.write_attribute(&attribute).unwrap();
}

fn read(node: &Node, name: &str) -> String {
    let attribute = node.attribute(name.as_bytes()).unwrap().unwrap();
    let conversion = Conversion::new(&attribute.datatype, &Datatype::var_string(Text::C)).unwrap();
    let heap = OneString::default();
    attribute.read(&node.file, &conversion, Some(&heap), &mut [0; size_of::<usize>()]).unwrap();
    String::from_utf8(heap.taken.take()).unwrap()
}

#[test]
fn a_commit_merges_the_attributes_of_all_ranks() {
    on_ranks(|process| {
        let access = &parallel(CloseDegree::Default);
        let text_of = |rank: u64| rank.to_string().repeat(1 + 100 * rank as usize);
        let file = process.create("file.h5", access).unwrap();
        let root = &file.model().root();
        let mine = &text_of(process.rank);
        write(root, create(root, &format!("of rank {}", process.rank)), mine);
        write(root, create(root, "by all"), mine);
        let by_last = create(root, "by the last");
        if process.rank == RANKS - 1 {
            write(root, by_last, mine);
        }
        // Until the commit, each rank sees what it wrote itself.
        assert_eq!(&read(root, "by all"), mine);
        process.close(file).unwrap();

        let file = process.open("file.h5", Rights::READ, access).unwrap();
        let root = &file.model().root();
        assert_eq!(root.attribute_count().unwrap(), RANKS + 2);
        for rank in 0..RANKS {
            assert_eq!(read(root, &format!("of rank {rank}")), text_of(rank));
        }
        assert_eq!(read(root, "by all"), text_of(0));
        assert_eq!(read(root, "by the last"), text_of(RANKS - 1));
        process.close(file).unwrap();
    });
}
