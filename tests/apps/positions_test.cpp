#include "seismic/input/positions.hpp"

#include <gmock/gmock.h>

#include "workspace.hpp"

namespace outboard::seismic {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

std::vector<Point> points(std::string_view text, int rank = 2) {
  return parse_positions(text, "shots.csv", rank).points;
}

TEST(Positions, AreTheSameHoweverTheyAreSaved) {
  const Workspace workspace;
  for (const char* text : {
           "x,z\n1250.5,15\n30,7.25\n",
           "x;z\r\n1250,5;15\r\n30;7,25\r\n",
           "x;z\n1250.5;15\n30;7.25",
           "x\tz\n1250,5\t15\n30\t7,25\n",
           "x,z\r1250.5,15\r30,7.25\r",
           "\xef\xbb\xbfX,Z\n1250.5,15\n30,7.25\n",
           "z,x\n15,1250.5\n7.25,30\n",
           "\n\nx,z\n\n1250.5,15\n,\n  \n30,7.25\n,,\n",
           "Survey 7, line 12\nx,z\n1250.5,15\n30,7.25\n",
           "Shots in x and z\n\nz;x\n15;1250,5\n7,25;30\n",
           "Shots of 2024\n1250.5,15\n30,7.25\n",
           "sep=;\nx;z\n1.250,5;15\n30;7,25\n",
           "\"x\",\"z\"\n\"1,250.5\",\"15\"\n\"30\",\"7.25\"\n",
           "x,z\n\"1250,5\",15\n30,\"7,25\"\n",
           "x;z\n1\u00a0250,5;15\n30;7,25\n",
           " x , z \n 1250.5 , 15 \n +30 , 725e-2 \n",
           "  X (m)   Depth (m)\n 1250.5   15\n     30   7.25\n",
           "name,source_x [km],Depth_m,note\nA1,1.2505,15,\"wet, cold\"\nA2,0.03,7.25\n",
           ",x,y,z\n0,1250.5,4,15\n1,30,4,7.25\n",
           "# z x\n1.5e+01,1.2505e+03\n# moved\n7.25e+00,3.0e+01\n",
           "x,z\n1250.5,15\nx,z\n30,7.25\n",
           "x,z\n[km],[m]\n1.2505,15\n0.03,7.25\n",
           "# first z and then x\n15 1250.5\n7.25 30\n",
           "# Streamer at 20 m depth along x\n1250.5,15\n30,7.25\n",
           "# constant depth, varying x\n1250.5,15\n30,7.25\n",
           "Line along x at depth 20 m\n1250.5,15\n30,7.25\n",
           "Streamer at depth 20 along x\n1250.5 15\n30 7.25\n",
           "Survey 2024\n1250.5 15\n30 7.25\n",
           "2024 survey\n1250.5,15\n30,7.25\n",
           "Marine survey\nMarch 3, 2024\n1250.5 15\n30 7.25\n",
           "Survey 7, line 12\nMarmousi, receivers\n1250.5,15\n30,7.25\n",
           "A 2 km line, for speeds in km/s\n1250.5,15\n30,7.25\n",
           "Receivers, z, x\n15,1250.5\n7.25,30\n",
           "# id z x\n1 15 1250.5\n2 7.25 30\n",
           "# x in km, z in m\n1.2505 15\n0.03 7.25\n",
           "x,z\n# km,m\n1.2505,15\n0.03,7.25\n",
           "Converted from feet\nx (m),z (m)\n1250.5,15\n30,7.25\n",
           "1250,5 15\n30 7,25\n",
           "1250.5, 15\n30, 7.25\n",
       }) {
    workspace.write("shots.csv", text);
    const Job job = read_job(workspace.write_job({{"source.positions", "'shots.csv'"}}));
    EXPECT_THAT(job.sources.points, ElementsAre(Point{1250.5, 0, 15}, Point{30, 0, 7.25})) << text;
  }
}

TEST(Positions, TakeAUnitThatIsStatedOnceForEveryColumn) {
  for (const std::string head :
       {"# x, z in km", "x z (km)", "x z km", "# x and z in kilometres", "Receiver positions (km)",
        "Line 7 [km]", "# units: km\nx z", "x z\n# km km", "# All in km.\n# x z"}) {
    EXPECT_THAT(points(head + "\n2 0.5\n"), ElementsAre(Point{2000, 0, 500})) << head;
  }
  EXPECT_THAT(points("# z, x in feet\n1,2\n"), ElementsAre(Point{0.6096, 0, 0.3048}));
  EXPECT_THAT(points("x,z,unit\n1,2,km\n3,4,m\n"),
              ElementsAre(Point{1000, 0, 2000}, Point{3, 0, 4}));
}

TEST(Positions, HaveThreeColumnsInAnyOrder) {
  EXPECT_THAT(points("Y;Z;X\n2;3;1\n", 3), ElementsAre(Point{1, 2, 3}));
  EXPECT_THAT(points("1,2,3\n", 3), ElementsAre(Point{1, 2, 3}));
}

TEST(Positions, TakeThreeDecimalsByCustomOrByProof) {
  EXPECT_THAT(points("x,z\n1.250,15\n"), ElementsAre(Point{1.25, 0, 15}));
  EXPECT_THAT(points("x;z\n1,250;15\n"), ElementsAre(Point{1.25, 0, 15}));
  EXPECT_THAT(points("x;z\n1.250;0.500\n"), ElementsAre(Point{1.25, 0, 0.5}));
  EXPECT_THAT(points("10,5 200\n"), ElementsAre(Point{10.5, 0, 200}));
  EXPECT_THAT(points("x;z\n1.250;7,5\n"), ElementsAre(Point{1250, 0, 7.5}));
}

TEST(Positions, AreRefusedWhenWrongOrInDoubt) {
  const Workspace workspace;
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"x;z\n5;5\n1.250;15\n", R"(:3: "1.250" could mean 1.25 or 1250.)"},
           {"x\tz\n1,250\t15\n", R"(:2: "1,250" could mean 1.25 or 1250.)"},
           {"x;z\n1,5;2.5\n",
            R"(:2: z is "2.5", but other numbers in the file have a decimal comma.)"},
           {"x,z\n12,5,15\n", R"(:2: "12,5,15" has 3 cells, but the header has 2.)"},
           {"1,100,15\n", R"(:1: "1,100,15" has 3 cells, but a 2-D model needs x and z.)"},
           {"x,z\n\n100,15\n200", R"(:4: "200" has no value for z.)"},
           {"x,z\n100,nan\n", R"(:2: z is "nan", which is not a number.)"},
           {"x,z\nten,five\n100,5\n", R"(:2: x is "ten", which is not a number.)"},
           {"1O0,15\n200,15\n", R"(:1: x is "1O0", which is not a number.)"},
           {"x,z\n#N/A,15\n", R"(:2: x is "#N/A", which is not a number.)"},
           {"name,x,z\nA,1,2\nTotal,1,2\n", R"(:3: the row labelled "Total" is no position.)"},
           {"down,along\n15,100\n", ":1: cannot tell which of the columns"},
           {"x,elevation\n100,15\n", ":1: cannot tell which of the columns"},
           {"x,y\n100,15\n", R"(:1: the header "x,y" has no column z.)"},
           {"x,z,depth\n1,2,3\n", R"(:1: the columns "z" and "depth" both give z.)"},
           {"x (deg),z\n1,2\n", R"x(:1: the column "x (deg)" must be in m, km or ft.)x"},
           {"x,y,z\n1,2,3\n1,4,3\n", ":3: y changes from 2 to 4, but the model is 2-D"},
           {"first,100,20\n200,20\n", R"(:1: "first,100,20" has 3 cells)"},
           {"first shot 100 20\n200 20\n", R"(:1: "first shot 100 20" has 4 cells)"},
           {"100m,20m\n200,20\n", R"(:1: x is "100m", which is not a number.)"},
           {"1O0 15\n200 15\n", R"(:1: x is "1O0", which is not a number.)"},
           {"elevation distance\n15 100\n", ":1: cannot tell which of the columns"},
           {"# we put depth first, and x last\n15 100\n", ":1: cannot tell which of the columns"},
           {"1,2\n# z x\n3,4\n", R"(:2: " z x" changes the order of the columns.)"},
           {"x,depth_ft\n1,2\n", R"(:1: "x,depth_ft" leaves the units)"},
           {"Depth in feet\nx,z\n1,2\n", R"(:1: "Depth in feet" leaves the units)"},
           {"Converted from feet\n1,2\n", R"(:1: "Converted from feet" leaves the units)"},
           {"Positions in cm\n1,2\n", R"(:1: "Positions in cm" leaves the units)"},
           {"1,2\n# in km\n3,4\n", R"(:2: " in km" leaves the units)"},
           {"x,z\n", ": there are no positions below the header."},
           {"\n,\n", ": there are no positions in the file."},
           {"hello\n", ":1: found neither a header"},
       }) {
    const std::string& table = text;
    EXPECT_THAT(workspace.refusal([&] { points(table); }), StartsWith("shots.csv" + message));
  }
}

TEST(Positions, OutsideTheModelAreNamedByTheirLine) {
  const Workspace workspace;
  workspace.write("line.csv", "Line 1\nx,z\n10,5\n\n900,5\n");
  EXPECT_THAT(workspace.refusal({{"receivers.positions", "'line.csv'"}}),
              StartsWith("line.csv:5: receiver 2 at (900, 5) lies outside the model"));
}

}  // namespace
}  // namespace outboard::seismic
