#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "agent/base/source_status.h"
#include "agent/io/json.h"
#include "agent/kube/backoff.h"
#include "agent/kube/paths.h"
#include "agent/kube/transport.h"
#include "agent/kube/watch_stream.h"

namespace cpuwarden {

// Where a reflector puts what it learns. A list counts only once it is whole.
class ObjectSink {
 public:
  virtual ~ObjectSink() = default;
  virtual void begin_list() = 0;
  virtual void add_listed(const ObjectType& type, Json object) = 0;
  // True if the list is known to differ from what the sink held.
  virtual bool end_list() = 0;
  virtual void put(const ObjectType& type, Json object) = 0;
  virtual void erase(const ObjectType& type, Json object) = 0;
};

// The cache spares etcd when all agents start at once. Only a paged list bounds a large answer.
enum class FirstList : std::uint8_t { kCached, kPaged };

// Keeps a sink in step with one collection, by a paged list and then watches. It never blocks.
class Reflector {
 public:
  static constexpr Duration kListLimit = 1min;   // for each page
  static constexpr Duration kAnswerLimit = 10s;  // for a watch to begin
  // A server need not send bookmarks, so a silent watch is not an error. It is opened again, and
  // after a longer time replaced by a list.
  static constexpr Duration kWatchAgainAfter = 2min;
  static constexpr Duration kListAgainAfter = 30min;
  static constexpr Duration kListSelectionAgainAfter = 4min;  // a field selector keeps it small
  // If a list shows changes that a watch this silent did not deliver, lists replace it for a while.
  static constexpr Duration kSuspectSilence = 10s;
  static constexpr Duration kPollInterval = 15s;
  static constexpr Duration kPollFor = 5min;
  static constexpr Duration kCatchUp = 1s;     // for a resumed watch to replay what it missed
  static constexpr Duration kLookAgain = 30s;  // for a type that is not installed
  static constexpr Duration kAwaitEvent = 2s;  // before a large collection is listed to confirm it

  Reflector(Collection collection, Transport& transport, ObjectSink& sink, FirstList first_list);

  // Call after each pump of the transport, and about once a second unless it is idle.
  void step(Instant now);
  // Asks for proof that the sink was current at `since` or later. A selection is listed again for
  // it. A whole collection may be large, so there an event counts too.
  void confirm(Instant since) { wanted_since_ = std::max(wanted_since_, since); }
  // The time of the last such proof, or `other` if that is older or the status is not ok.
  [[nodiscard]] std::optional<Instant> older_confirmation(std::optional<Instant> other) const;

  // Ok while the sink is current; absent if the server does not know the type.
  [[nodiscard]] const SourceStatus& status() const { return status_; }
  // True while no answer or retry is due within seconds.
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] bool is_watching() const { return watching_since_.has_value(); }
  // A list has succeeded or failed at least once.
  [[nodiscard]] bool has_tried() const { return has_tried_; }

 private:
  [[nodiscard]] bool is_selection() const { return !collection_.field_selector.empty(); }
  [[nodiscard]] Instant confirmed_at() const;
  [[nodiscard]] bool needs_list(Instant now) const;
  void end_list(Instant now);
  void mark_current(Instant now);
  void send(Instant now);
  void continue_list(Instant now);
  void continue_watch(Instant now);
  void apply(const WatchEvent& event, Instant now);
  void end_watch(Instant now);
  void back_off(const Error& error, Instant now);

  Collection collection_;
  Transport& transport_;
  ObjectSink& sink_;
  SourceStatus status_ = SourceStatus::error("the first list has not arrived");
  bool has_tried_ = false;
  bool lists_from_cache_;

  std::string version_;       // empty while a list is needed
  std::string continuation_;  // of that list
  std::unique_ptr<Transfer> transfer_;
  Instant sent_at_;
  Instant heard_at_;
  Instant list_began_at_;
  Instant listed_at_;  // when the last whole list began
  Instant event_at_;
  Instant wanted_since_;
  Instant poll_until_;
  std::optional<Instant> watching_since_;
  Instant retry_at_;
  Backoff backoff_;
};

}  // namespace cpuwarden
