#pragma once

#include <boost/asio/thread_pool.hpp>
#include <map>
#include <memory>
#include <vector>

#include "brokers/proxy/task.h"
#include "rules/domains.h"

namespace sbx::proxy {

// The system's resolver. Asio's own has one thread, on which a slow name would hold up all others.
class Resolver {
 public:
  explicit Resolver(Executor executor) : executor_(std::move(executor)) {}

  // The host's addresses with its port, in the order to try them. Empty if it has none, or time runs out.
  Task<std::vector<Destination>> resolve(Destination destination, Milliseconds patience);

 private:
  struct Lookup;
  static constexpr size_t thread_count = 16;

  void begin(const std::string& host, const std::shared_ptr<Lookup>& lookup);

  Executor executor_;
  std::map<std::string, std::shared_ptr<Lookup>> running_;  // one for a name, however many ask
  asio::thread_pool threads_{thread_count};
};

}  // namespace sbx::proxy
