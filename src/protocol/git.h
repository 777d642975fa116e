#pragma once

#include "base/text.h"
#include "base/wire.h"

// What the git broker exchanges with the monitor, and with its client inside the sandbox.
//
//   client:  Request::git to the monitor, which hands the channel to the broker; then ToBroker::request
//   broker:  `declined` or `failed`, which end it; or `accepted`
//   client:  ToBroker::streams
//   broker:  any number of `prove`; then `done` or `failed`
namespace sbx::git {

enum class Service : uint8_t {
  look_up,  // ends in `done` if the address is one that the broker serves
  fetch,
  push,
  download_lfs,
  upload_lfs,
  sign_ssh,
  sign_openpgp,
};

// The broker only compares these with what it knows already. No program outside gets one but `object`, once checked.
struct Request {
  Service service = Service::look_up;
  std::string subject;        // an address, or the key that git was told to sign with
  std::string public_key;     // the text of an SSH key's file, if the client can read it
  std::string object;         // an LFS object's id
  uint64_t size = 0;          // of that object
  bool in_submodule = false;  // a hint that it is worth asking the remotes for their submodules
  SBX_WIRE(service, subject, public_key, object, size, in_submodule)
};

enum class ToBroker : uint8_t {
  // From the monitor.
  policy,  // a file with the Policy: first, and again when grants change it
  client,  // ClientRights; the client's channel, and one to the monitor for this request alone
  answer,  // whether the push was approved

  // From the client.
  request,  // Request
  streams,  // the one to read and the one to write: pipes or regular files
};

enum class ToClient : uint8_t {
  declined,  // the client is to run the usual program, inside the sandbox
  accepted,
  prove,   // Ancestry; a pipe for the commits between the two, newest first, as `git cat-file --batch` prints them
  done,    // what the program outside has said on stderr
  failed,  // Problem
};

struct Ancestry {
  std::string ancestor, descendant;
  SBX_WIRE(ancestor, descendant)
};

struct Problem {
  std::string remarks;  // from the program outside
  std::string reason;
  SBX_WIRE(remarks, reason)
};

// One line of the log.
struct Event {
  Service service = Service::fetch;
  std::string subject;  // the remote, or the key
  Strings details;      // the reference updates, the LFS object, or what was signed
  std::string problem;  // empty if it went ahead
  SBX_WIRE(service, subject, details, problem)
};

struct PushQuestion {
  std::string remote;
  Strings updates;
  Strings patterns;  // those that the policy lacks
  SBX_WIRE(remote, updates, patterns)
};

}  // namespace sbx::git
