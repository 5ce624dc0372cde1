mod campaign;
mod cli;
mod faults;
mod generate;
mod scripts;
mod shrink;
mod support;
mod transports;
