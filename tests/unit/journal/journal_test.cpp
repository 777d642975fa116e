#include "journal/store/journal.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <random>

#include "base/files.h"
#include "journal/commands/hunks.h"
#include "journal/recording/recorder.h"

namespace sbx::journal {
namespace {

constexpr int64_t one_day = 24 * 3'600'000;

class JournalTest : public testing::Test {
 protected:
  void TearDown() override { remove_tree(AT_FDCWD, top); }

  static std::string make_top() {
    std::string name = std::filesystem::canonical(testing::TempDir()) / "sbx-journal.XXXXXX";
    EXPECT_NE(::mkdtemp(name.data()), nullptr);
    EXPECT_TRUE(make_directories(name + "/workspace"));
    return name;
  }

  // A step that deleted a file of that size, so long ago.
  void add_step(size_t size, int64_t age) {
    const std::string path = workspace + "/file";
    ASSERT_TRUE(write_all(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT, 0600)->get(), std::string(size, 'x')));
    Recorder recorder({{.roots = {workspace}}}, slot.folder.get());
    recorder.removing({path, AT_FDCWD, path});
    recorder.finish(::unlink(path.c_str()) == 0);
    const Step begun = journal.enter(slot, recorder.end(), {.roots = {workspace}});
    Step step = journal.seal(slot, begun, {}, Moment::at_its_end).value().step;
    step.ended -= age;
    step.expires -= age;
    journal.rewrite(step, journal.changes(step));
  }

  // As a supervisor that has been taken over could write it.
  Step seal_log(const std::string& log) {
    const std::string name = random_hex(16);
    EXPECT_EQ(::mkdirat(slot.folder.get(), name.c_str(), 0700), 0);
    EXPECT_TRUE(write_all(open_at(slot.folder.get(), name + "/log", O_WRONLY | O_CREAT, 0600)->get(), log));
    return journal.seal_abandoned(slot, {workspace}, {}, Moment::at_its_end).at(0).step;
  }

  std::string top = make_top(), workspace = top + "/workspace";
  Journal journal{top + "/state", workspace, Journal::IfMissing::make};
  Slot slot = journal.claim_slot();
};

TEST_F(JournalTest, TheOldestStepsMakeRoomButNoneUnderADayOld) {
  for (const int64_t age : {15 * one_day, 3 * one_day, 2 * one_day, one_day / 2, int64_t{0}}) add_step(100'000, age);
  journal.expire({.max_size = 350'000});
  EXPECT_EQ(journal.numbers(), (std::vector<uint64_t>{3, 4, 5}));
  journal.expire({.max_size = 1});
  EXPECT_EQ(journal.numbers(), (std::vector<uint64_t>{4, 5}));
  EXPECT_EQ(journal.room({.max_size = 150'000}), 0);
}

TEST_F(JournalTest, AFailedChangeIsTakenBackThoughAnotherWasRecordedSince) {
  const std::string stays = workspace + "/stays", goes = workspace + "/goes";
  Recorder recorder({{.roots = {workspace}}}, slot.folder.get());
  const auto record_removal = [&](const std::string& path) {
    EXPECT_TRUE(write_all(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT, 0600)->get(), path));
    recorder.removing({path, AT_FDCWD, path});
    return recorder.take_pending();
  };
  const Recorder::Pending failing = record_removal(stays);
  const Recorder::Pending succeeding = record_removal(goes);
  EXPECT_TRUE(failing.concerns_one_path);
  recorder.finish(failing, false);
  recorder.finish(succeeding, ::unlink(goes.c_str()) == 0);
  EXPECT_EQ(stat_at(AT_FDCWD, stays)->st_nlink, 1);
  ::unlink(stays.c_str());  // no part of the step

  const Step begun = journal.enter(slot, recorder.end(), {.roots = {workspace}});
  const Changes changes = journal.changes(journal.seal(slot, begun, {}, Moment::at_its_end).value().step);
  ASSERT_EQ(changes.entries.size(), 1);
  EXPECT_EQ(changes.entries[0].path, goes);
}

TEST_F(JournalTest, ALogCannotNameAPathOutsideTheRoots) {
  const std::string link = state_text({.mode = S_IFLNK | 0777, .target = "x"});
  EXPECT_EQ(seal_log(record_line({record::was, workspace + "/x", link, "1"})).counts.deleted, 1);
  for (const std::string& path :
       {top + "/x", workspace + "/../x", workspace + "x", workspace + "//x", std::string("x")}) {
    const Step step = seal_log(record_line({record::was, path, link, "1"}));
    EXPECT_EQ(step.progress, Progress::damaged) << path;
    EXPECT_THROW(std::ignore = journal.changes(step), Failure);
    const std::string move = record_line({record::move, path, workspace + "/x", "1"}) + record_line({record::end});
    EXPECT_EQ(seal_log(move).progress, Progress::damaged) << path;
  }
}

TEST_F(JournalTest, ARecordThatWasCutShortIsLeftOut) {
  const std::string line = record_line({record::was, workspace + "/x", state_text({.mode = S_IFIFO | 0600}), "1"});
  const Step step = seal_log(line + line.substr(0, line.size() / 2));
  EXPECT_EQ(step.progress, Progress::interrupted);
  EXPECT_EQ(step.counts.deleted, 1);
}

TEST(Hunks, AShuffledFileStillGivesBothSides) {
  std::vector<int> numbers(4000);  // enough that dtl gives up on the shortest script, and starts again part way
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto text = [&] {
    std::string lines;
    for (const int number : numbers) lines += std::to_string(number) + '\n';
    return lines;
  };
  const std::string before = text();
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  const Hunks hunks = compare_texts(before, text());
  std::string old_side, new_side;
  for (const std::string_view line : split(hunks.text, '\n')) {
    if (line.front() == '-' || line.front() == ' ') old_side.append(line.substr(1)) += '\n';
    if (line.front() == '+' || line.front() == ' ') new_side.append(line.substr(1)) += '\n';
  }
  EXPECT_EQ(old_side, before);
  EXPECT_EQ(new_side, text());
}

}  // namespace
}  // namespace sbx::journal
