//! Small edits of a closed file, each killed at every one of its writes.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_engine::dataset::Request;
use h5keel_engine::properties::*;
use h5keel_engine::{Dataset, File, Scope};
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, ReferenceKind};
use h5keel_format::global_heap::HeapId;
use h5keel_format::message::Target;
use h5keel_format::selection::Dataspace;
use h5keel_io::Memory;
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::watched::{Operation, Watched};

fn open_alone(memory: Memory, how: Open) -> Rc<File> {
    Seat::new(Rc::new(Solo), Rc::new(memory)).open("edited.h5", how).unwrap()
}

/// The file as it is before each write of the edit, and after the last.
fn each_state(ranks: Rank, prepare: fn(&Rc<File>), edit: fn(&Rc<File>)) -> Vec<Rc<File>> {
    let (memory, states) = (Memory::default(), Rc::new(RefCell::new(Vec::new())));
    let file = open_alone(memory.clone(), Open::Create);
    prepare(&file);
    file.close().unwrap();
    let (file, log) = (memory.clone(), states.clone());
    let hook = Rc::new(move |operation: Operation<'_>| {
        if let Operation::Write(..) = operation {
            log.borrow_mut().push(file.bytes().clone());
        }
        Ok(())
    });
    let volume = Rc::new(Watched { memory: memory.clone(), hook });
    Simulation::new(ranks).run(move |comm| {
        let file = Seat::new(comm, volume.clone()).open("edited.h5", Open::Write).unwrap();
        edit(&file);
        file.close().unwrap();
    });
    let states = states.take().into_iter().chain([memory.take()]);
    states.map(|bytes| open_alone(bytes.into(), Open::Read)).collect()
}

#[test]
fn a_reference_that_is_overwritten_in_place_leads_to_its_region() {
    const SELECTION: &[u8] = b"a stored selection";
    fn request() -> Request<'static> {
        let (region, one) = (Datatype::reference(ReferenceKind::Region), Dataspace::new(Extent::fixed(&[1])));
        let conversion = Conversion::new(&region, &region).unwrap();
        Request { conversion, file_space: one.clone(), memory_space: one, memory_heap: None }
    }
    fn write(table: &Dataset, bytes: &[u8]) {
        table.write(Ok((&request(), bytes.into())), &transfer(false)).unwrap();
    }
    let prepare = |file: &Rc<File>| {
        let (root, linking, creation) = (file.root(), LinkCreation::default(), DatasetCreation::default());
        let region = Datatype::reference(ReferenceKind::Region);
        let table = Dataset::create(&root, b"table", (&region, None), &Extent::fixed(&[1]), &creation, None).unwrap();
        let spot = root.prepare_link(b"table", &linking, &LinkAccess::default()).unwrap();
        spot.link(Target::Hard(table.node.addr)).unwrap();
        write(&table, &[0; 12]);
    };
    let edit = |file: &Rc<File>| {
        let table = dataset(file, "table").unwrap();
        let id = table.node.refer_to_region(SELECTION).unwrap();
        write(&table, &[&id.collection.to_le_bytes()[..], &id.index.to_le_bytes()].concat());
    };
    let follow = |file: &Rc<File>| {
        let mut bytes = [0; 12];
        dataset(file, "table").unwrap().read(Ok((&request(), bytes.as_mut_slice().into())), &transfer(false)).unwrap();
        let collection = u64::from_le_bytes(*bytes.first_chunk().unwrap());
        let id = HeapId { collection, index: u32::from_le_bytes(*bytes.last_chunk().unwrap()) };
        (collection != 0).then(|| file.referred_region(id).unwrap().1)
    };
    for ranks in [1, 3] {
        let mut regions: Vec<_> = each_state(ranks, prepare, edit).iter().map(follow).collect();
        regions.dedup();
        assert_eq!(regions, [None, Some(SELECTION.to_vec())]);
    }
}

#[test]
fn an_object_that_moves_there_and_back_gets_no_other_name() {
    let prepare = |file: &Rc<File>| {
        let (group, linking) = (file.root().create_group(&GroupCreation::default()).unwrap(), LinkCreation::default());
        let spot = file.root().prepare_link(b"group", &linking, &LinkAccess::default()).unwrap();
        spot.link(Target::Hard(group.addr)).unwrap();
        for name in ["one", "other"] {
            create(file, name, &Extent::fixed(&[1]), &DatasetCreation::default()).unwrap();
        }
    };
    let edit = |file: &Rc<File>| {
        let (root, linking, access) = (file.root(), LinkCreation::default(), LinkAccess::default());
        let group = root.resolve(b"group", &access, Scope::Structural).unwrap();
        for (name, from, to) in [("one", &root, &group), ("one", &group, &root), ("other", &root, &group)] {
            let link = from.link(name.as_bytes(), Scope::Structural).unwrap().unwrap();
            to.prepare_link(name.as_bytes(), &linking, &access).unwrap().take_link(from, &link).unwrap();
        }
    };
    for file in each_state(2, prepare, edit) {
        dataset(&file, "one").unwrap();
        assert!(file.root().link(b"one.moving", Scope::Private).unwrap().is_none());
    }
}
