#include "seismic/input/job.hpp"

#include <gmock/gmock.h>

#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

struct Refused {
  Changes changes;
  const char* message;
};

void expect_refused(const std::vector<Refused>& cases) {
  const Workspace workspace;
  for (const auto& [changes, message] : cases) {
    EXPECT_THAT(workspace.refusal(changes), AllOf(StartsWith("job.toml"), HasSubstr(message)));
  }
}

TEST(Job, VersionOneStaysReadable) {
  const std::string folder = OUTBOARD_SOURCE_DIR "/tests/apps/data/version_1";
  const Job job = read_job(folder + "/job.toml");
  EXPECT_EQ(job.rank, 3);
  const auto& layers = std::get<std::vector<Layer>>(job.properties.at(Property::vp));
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[1].top, 100);
  EXPECT_EQ(layers[1].value, 2.25);
  EXPECT_EQ(job.shape, (Index{31, 21, 41}));
  EXPECT_EQ(job.spacing, (Point{10, 12.5, 5}));
  EXPECT_EQ(job.speed_unit, 1000);
  EXPECT_EQ(job.absorbing, 24);
  EXPECT_TRUE(job.free_surface);
  EXPECT_EQ(job.frequency, 8);
  EXPECT_THAT(job.sources.points, ElementsAre(Point{100, 125, 15}, Point{212.5, 125, 17.5}));
  EXPECT_THAT(job.receivers.points,
              ElementsAre(Point{0, 100, 10}, Point{100, 100, 10}, Point{200, 100, 10},
                          Point{300, 100, 10}, Point{150, 125, 60.5}));
  EXPECT_EQ(job.samples(), 151);
  EXPECT_EQ(job.order, 12);
  EXPECT_EQ(job.folder, folder + "/gathers");
}

TEST(Job, HasTheDocumentedDefaults) {
  const Job job = read_job(Workspace().write_job());
  EXPECT_EQ(job.absorbing, 40);
  EXPECT_FALSE(job.free_surface);
  EXPECT_EQ(job.order, 8);
  EXPECT_FALSE(job.speed_unit);
  EXPECT_THAT(job.sources.points, ElementsAre(Point{200, 0, 100}));
}

TEST(Job, CountsSamplesDespiteRounding) {
  EXPECT_EQ((Job{.duration = 0.3, .sample = 0.1}).samples(), 4);
  EXPECT_EQ((Job{.duration = 1, .sample = 0.003}).samples(), 334);
}

TEST(Job, IsReadAsWindowsSavesIt) {
  const Workspace workspace;
  workspace.write_job();
  std::string utf8 = "\xef\xbb\xbf", utf16 = "\xff\xfe";
  for (const char letter : workspace.read("job.toml")) {
    utf8 += letter == '\n' ? "\r\n" : std::string{letter};
    utf16 += {letter, '\0'};
  }
  EXPECT_EQ(read_job(workspace.write("utf8.toml", utf8)).sample, 0.004);
  EXPECT_EQ(read_job(workspace.write("utf16.toml", utf16)).sample, 0.004);
}

TEST(Job, RefusesFilesThatAreNoJob) {
  const Workspace workspace;
  const auto refusal = [&](const std::string& text) {
    return workspace.refusal([&] { read_job(workspace.write("job.toml", text)); });
  };
  EXPECT_EQ(refusal("version = 2\n[anisotropy]\n"),
            "job.toml:1: version: this job is of version 2, and this Outboard reads up to version "
            "1. Upgrade Outboard.");
  EXPECT_THAT(refusal("[model]\nspacing = [10, 10"), StartsWith("job.toml:2:"));
  EXPECT_THAT(refusal("[model]\nvp = \"C:\\Users\\vp.npy\""), HasSubstr("Write paths with /"));
  EXPECT_EQ(refusal("# nothing\n"), "job.toml: the section [model] is missing.");
  EXPECT_THAT(refusal(std::string(9, '\0')), HasSubstr("not a text file"));
  EXPECT_EQ(refusal(""), "job.toml: cannot read the file: it is empty.");
  EXPECT_EQ(workspace.refusal([&] { read_job(workspace.path("absent.toml")); }),
            "absent.toml: cannot read the file: No such file or directory.");
}

TEST(Job, NamesAnUnknownKeyAndWhatWasMeant) {
  expect_refused({
      {{{"model.absorbign", "20"}},
       R"(:2: unknown key "absorbign" in [model]. Did you mean "absorbing"?)"},
      {{{"source.frequency", ""}, {"source.freq", "10"}}, R"(Did you mean "frequency"?)"},
      {{{"model.order", "4"}}, "It belongs in [solver]."},
      {{{"time.version", "1"}}, "It belongs at the top"},
      {{{"receiver.positions", "1"}}, R"(unknown key "receiver". Did you mean "receivers"?)"},
      {{{"time.colour", "1"}}, "The keys here are duration, sample."},
      {{{"receivers.positions", "{ first = [0, 0], last = [9, 0], cuont = 3 }"}},
       R"(mean "count"?)"},
  });
}

TEST(Job, NamesAWrongValue) {
  expect_refused({
      {{{"model.spacing", "10"}},
       ":3: model.spacing: expected [dx, dz] or [dx, dy, dz], but found 10."},
      {{{"model.spacing", "[10, 0]"}}, "expected a positive number, but found 0."},
      {{{"model.vp", "nan"}}, "model.vp: expected a positive number, but found NaN."},
      {{{"model.vp", "-1500"}}, "but found -1500."},
      {{{"model.vp", "[{ top = 5, speed = 1500 }]"}}, "must have top = 0"},
      {{{"model.vp", "[{ top = 0, speed = 1 }, { top = 0, speed = 2 }]"}}, "layers go downward"},
      {{{"model.shape", ""}}, "add shape = [nx, nz]."},
      {{{"model.shape", "[41, 31, 5]"}}, "makes the model 2-D, but found 3 values."},
      {{{"model.absorbing", "2.5"}}, "expected a whole number from 0"},
      {{{"model.free_surface", "'yes'"}}, R"(expected true or false, but found the text "yes".)"},
      {{{"model.units", "'ft/s'"}}, R"(expected "m/s" or "km/s", but found "ft/s".)"},
      {{{"source.positions", "[200, 100]"}}, "two pairs of brackets"},
      {{{"source.positions", "[]"}}, "at least one position"},
      {{{"source.positions", "'shots.csv'"}},
       "source.positions: cannot read shots.csv: No such file"},
      {{{"receivers.positions", "{ first = [0, 0], last = [9, 0], count = 1 }"}}, "cannot reach"},
      {{{"time.sample", ""}}, R"(time: the key "sample" is missing.)"},
      {{{"time.sample", "4"}}, "Both are in seconds."},
      {{{"solver.order", "7"}}, "must be even"},
      {{{"solver.physics", "'plastic'"}}, R"("elastic" or "viscoelastic", but found "plastic".)"},
      {{{"output.folder", R"("d:\new")"}}, "Write paths with /"},
  });
}

TEST(Plan, RefusesWhatDoesNotFitTogether) {
  expect_refused({
      {{{"source.positions", "[[0, 0],\n[400.5, 10]]"}},
       ":12: source 2 at (400.5, 10) lies outside the model, which spans (0, 0) to (400, 300)."},
      {{{"receivers.positions", "{ first = [0, -5], last = [400, -5], count = 3 }"}},
       "the first of 3"},
      {{{"model.shape", "[100000, 100000]"}},
       "model.shape: the grid is too large: 100000 x 100000 nodes, "
       "or 100080 x 100080 with the edges, need 120 GB of memory, and 8 GB is available."},
      {{{"model.shape", "[1e9, 1e9, 1e9]"},
        {"model.spacing", "[1, 1, 1]"},
        {"source.positions", "[[0, 0, 0]]"},
        {"receivers.positions", "[[0, 0, 0]]"}},
       "the grid is too large"},
      {{{"receivers.positions", "{ first = [0, 0], last = [400, 0], count = 100000 }"},
        {"time.duration", "120"}},
       "with 100000 receivers of 30001 samples the job needs 12 GB"},
      {{{"time.duration", "200"}}, "makes 50001 samples, and a SEG-Y trace holds at most 32767."},
      {{{"time.sample", "0.0000125"}}, "whole number of microseconds"},
      {{{"time.sample", "0.04"}}, "from 1 to 32767, but 0.04 s is 40000."},
      {{{"source.frequency", "1e6"}, {"time.duration", "100"}}, "Check the units"},
      {{{"model.spacing", "[1e-9, 10]"}}, "expected a number from 0.000001 to 1000000"},
      {{{"model.shape", "[2e7, 31]"}, {"model.absorbing", "0"}}, "the limit is 16777216"},
      {{{"model.vp", "50"}}, "not clearly m/s or km/s"},
      {{{"model.units", "'km/s'"}}, "too fast for km/s"},
      {{{"model.shape", "[41, 3]"},
        {"model.absorbing", "0"},
        {"model.free_surface", "true"},
        {"source.positions", "[[0, 5]]"},
        {"receivers.positions", "[[0, 5]]"}},
       "needs 5 nodes in depth"},
  });
}

TEST(Plan, WarnsOfWhatSpoilsTheTraces) {
  const Workspace workspace;
  const auto warnings = [&](const Changes& changes) {
    return warnings_about(workspace.plan(changes));
  };
  EXPECT_THAT(warnings({}), IsEmpty());
  EXPECT_THAT(warnings({{"source.frequency", "15"}}), IsEmpty());
  EXPECT_THAT(
      warnings({{"source.frequency", "30"}}),
      ElementsAre(AllOf(HasSubstr("too coarse"), HasSubstr("spans 5 nodes, and order 8 needs 10"),
                        HasSubstr("at most 5 m, or a frequency of at most 15 Hz"))));
  EXPECT_THAT(warnings({{"solver.order", "2"}}), ElementsAre(HasSubstr("too coarse")));
  EXPECT_THAT(
      warnings({{"model.vp",
                 "[{ top = 0, speed = 1500 }, { top = 101, speed = 1600 },"
                 " { top = 108, speed = 1700 }, { top = 301, speed = 1800 }]"}}),
      ElementsAre(HasSubstr("top = 101 is left out, since it lies between nodes 10 m"),
                  HasSubstr("top = 301 is left out, since the model ends at a depth of 300")));
  EXPECT_THAT(warnings({{"time.sample", "0.025"}}), ElementsAre(HasSubstr("alias")));
  EXPECT_THAT(warnings({{"time.duration", "0.05"}}),
              ElementsAre(HasSubstr("before the wavelet peaks")));
  EXPECT_THAT(
      warnings({{"model.free_surface", "true"}, {"receivers.positions", "[[9, 9], [9, 0]]"}}),
      ElementsAre(HasSubstr("receiver 2 lies on the free surface")));
}

}  // namespace
}  // namespace outboard::seismic
