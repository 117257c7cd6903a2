//! The real model, transfer, index and commit code on simulated ranks, with stock HDF5 as the judge.

mod arrays;
mod attributes;
mod batches;
mod closing;
mod cost;
mod crowds;
mod faults;
mod gathering;
mod growth;
mod harness;
mod job;
mod kills;
mod linked;
mod meter;
mod nfs;
mod one_thread;
mod power;
mod process;
mod programs;
mod random;
mod readers;
mod scale;
mod stopped;
mod striped;
mod torn;
mod watched;
