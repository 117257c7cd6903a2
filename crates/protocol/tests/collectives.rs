//! The collective operations, on simulated ranks.

use h5keel_protocol::{CoreSet, Rank, Team, Topology, Watchdog, panic_text};
use h5keel_sim::{Order, Simulation};

/// The length at which the tree cuts a value into several messages.
const PIECE: usize = 4 << 20;

/// The length from which a parcel travels alone.
const SMALL: usize = 16 << 10;

fn on_ranks(size: Rank, body: fn(Team)) {
    Simulation::new(size).run(move |comm| body(Team::new(comm, Watchdog::default())));
}

fn concat(mut lower: Vec<Rank>, upper: Vec<Rank>) -> Vec<Rank> {
    lower.extend(upper);
    lower
}

#[test]
fn operations_keep_rank_order() {
    for size in [1, 2, 3, 5, 8, 37] {
        on_ranks(size, |team| {
            let (rank, all) = (team.rank(), (0..team.size()).collect::<Vec<_>>());
            assert_eq!(team.reduce(vec![rank], concat), all);
            let group = (rank % 4 == 0).then(|| (rank..team.size().min(rank + 4)).collect());
            assert_eq!(team.gather_groups(4, vec![rank], concat), group);
            let cut = |ranks: &mut Vec<Rank>, from| ranks.split_off(ranks.partition_point(|rank| *rank < from));
            assert_eq!(team.scatter(team.is_root().then(|| all.clone()), cut), [rank]);
            let sum = |end: Rank| (0..u64::from(end)).sum::<u64>();
            assert_eq!(team.stack(rank.into(), |total| (100, total)), (100 + sum(rank), sum(team.size())));
        });
    }
}

#[test]
fn values_of_any_length_arrive() {
    on_ranks(3, |team| {
        team.broadcast(Some(()));
        // The step and the length take eight bytes.
        for len in [PIECE - 9, PIECE - 8, PIECE - 7, 2 * PIECE + 1] {
            let bytes = serde_bytes::ByteBuf::from(vec![7; len]);
            assert!(team.broadcast(team.is_root().then(|| bytes.clone())) == bytes);
            assert!(team.reduce(bytes.clone(), |_, upper| upper) == bytes);
        }
    });
}

#[test]
fn every_parcel_arrives_once_and_relays_save_messages() {
    let messages = [false, true].map(|relaying| {
        let outcomes = Simulation::new(24).ranks_per_node(8).run(move |comm| {
            let mut team = Team::new(comm, Watchdog::default());
            team.discover(&CoreSet::default());
            for round in 0..3 {
                let (mut post, mut seen) = (team.post(), Vec::new());
                let inbox = &mut |from: Rank, parcel: &[u8]| {
                    assert_eq!(parcel, [from as u8, team.rank() as u8, round]);
                    seen.push(from);
                };
                for to in 0..24 {
                    let relay = relaying.then_some(team.topology.leader);
                    post.send(to, relay, vec![team.rank() as u8, to as u8, round], inbox);
                }
                assert_eq!(post.finish(1, |a, b| a + b, inbox), 24);
                seen.sort_unstable();
                assert_eq!(seen, (0..24).collect::<Vec<_>>());
            }
        });
        outcomes.iter().map(|outcome| outcome.traffic.sent_off_node).sum::<u64>()
    });
    assert!(messages[1] * 5 < messages[0], "{messages:?}");
}

#[test]
fn parcels_keep_their_order_and_few_wait_however_ranks_are_scheduled() {
    const ROOM: Rank = 16;
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (size, targets) = (random.u32(2..90), random.u32(1..90));
        let order = [Order::Random, Order::Lockstep, Order::Last(0)][seed as usize % 3];
        let simulation = Simulation::new(size).ranks_per_node(random.u32(1..size)).dealt_out(random.bool());
        let outcomes = simulation.room(ROOM).order(order).seed(seed).run(move |comm| {
            let mut team = Team::new(comm, Watchdog::default());
            team.discover(&CoreSet::default());
            let mut random = fastrand::Rng::with_seed(seed << 32 | u64::from(team.rank()));
            for _ in 0..2 {
                let (mut post, mut latest, mut count) = (team.post(), vec![0; size as usize], 0);
                let inbox = &mut |from: Rank, parcel: &[u8]| {
                    assert!(parcel[0] > std::mem::replace(&mut latest[from as usize], parcel[0]));
                    count += 1;
                };
                let sent = random.u8(..90);
                for number in 1..=sent {
                    let parcel = vec![number; if random.bool() { 1 } else { SMALL }];
                    post.send(random.u32(..targets.min(size)), None, parcel, inbox);
                }
                let sent = post.finish(u32::from(sent), |a, b| a + b, inbox);
                assert_eq!(team.reduce(count, |a, b| a + b), sent);
            }
        });
        let most = outcomes.iter().map(|outcome| outcome.traffic.most_waiting).max().unwrap();
        assert!(most <= u64::from(ROOM + size.ilog2() + 1), "{most} with seed {seed}");
    }
}

#[test]
fn ranks_find_their_nodes() {
    for (size, per_node, is_dealt_out) in (1..30).flat_map(|size| (1..=size).map(move |per| (size, per, per % 3 == 0)))
    {
        let simulation = Simulation::new(size).ranks_per_node(per_node).dealt_out(is_dealt_out).room(4);
        let found = simulation.run(|comm| {
            let mut team = Team::new(comm, Watchdog::default());
            team.discover(&CoreSet::default());
            (team.host(), team.topology)
        });
        let nodes = size.div_ceil(per_node);
        for (host, topology) in found.iter().map(|outcome| &outcome.value) {
            let peers: Vec<_> = (0..size).filter(|rank| found[*rank as usize].value.0 == *host).collect();
            let blocked = !is_dealt_out || nodes == 1;
            assert_eq!(*topology, Topology { leader: peers[0], members: peers.len() as Rank, nodes, blocked });
        }
    }
}

#[test]
fn a_rank_owns_the_cores_that_no_other_of_its_node_may_run_on() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (size, per_node, is_dealt_out) = (random.u32(1..24), random.u32(1..9), random.bool());
        let found = Simulation::new(size).ranks_per_node(per_node).dealt_out(is_dealt_out).run(move |comm| {
            let mut team = Team::new(comm, Watchdog::default());
            let mut random = fastrand::Rng::with_seed(100 * seed + u64::from(team.rank()));
            let first = random.usize(..70);
            let mask = first..first + random.usize(..30);
            (team.host(), team.discover(&mask.clone().collect()), mask)
        });
        let found: Vec<_> = found.into_iter().map(|outcome| outcome.value).collect();
        for (host, own, mask) in &found {
            let users = |core: &usize| found.iter().filter(|peer| peer.0 == *host && peer.2.contains(core)).count();
            assert!(own.iter().eq(mask.clone().filter(|core| users(core) == 1)), "seed {seed}");
        }
    }
}

#[test]
fn ranks_that_part_ways_all_get_an_error() {
    for size in [2, 3, 8] {
        for stray in 0..size {
            let outcomes = Simulation::new(size).run(move |comm| {
                let team = Team::new(comm, Watchdog::default());
                // Both types take one byte, so either would decode as the other.
                let step = || match team.rank() == stray {
                    true => _ = team.reduce(true, |lower, _| lower),
                    false => _ = team.reduce(1_u8, |lower, _| lower),
                };
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(step)).map_err(|panic| panic_text(&*panic))
            });
            let errors: Vec<_> = outcomes.into_iter().map(|outcome| outcome.value.unwrap_err()).collect();
            assert!(errors.iter().any(|error| error.contains("at different steps")), "{errors:?}");
        }
    }
}
