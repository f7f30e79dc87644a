# Builds the core and its Catch2 tests without R. Run it from the repository's root:
#   make -f tests/cpp/Makefile BUILD=.build/plain [FLAGS=...] [LIBS=...] [CXX=...] [PACKAGE=...] [UNITY=1]

BUILD ?= .build/plain
FLAGS ?= -O2
LIBS ?= -lOpenCL -ldl
EIGEN := $(shell Rscript -e 'cat(system.file("include", package = "RcppEigen"))')
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
INCLUDES := -I$(BUILD) -Isrc -Iinst/kernels -isystem '$(EIGEN)'

SOURCES := $(wildcard src/*/*.cpp src/*/*/*.cpp tests/cpp/*.cpp)
SOURCES := $(filter-out src/opencl/absent.cpp src/generated/%,$(SOURCES))
OBJECTS := $(SOURCES:%.cpp=$(BUILD)/%.o)

# UNITY compiles a folder's files as one, which spares reading the same headers for each. The native
# back end's loops set their own instruction sets, and stay apart.
ifdef UNITY
APART := $(filter src/native/avx% src/native/baseline.cpp tests/cpp/main.cpp,$(SOURCES))
JOINED := $(filter-out $(APART),$(SOURCES))
OBJECTS := $(APART:%.cpp=$(BUILD)/%.o) $(patsubst %/,$(BUILD)/%.joined.o,$(sort $(dir $(JOINED))))
endif

# PACKAGE names a copy of the sources that R has built. The core's objects are then taken from it.
ifdef PACKAGE
UNITS := $(filter-out %/bindings.o,$(shell sed -n 's/^OBJECTS =//p' $(PACKAGE)/src/Makevars))
OBJECTS := $(filter-out $(BUILD)/src/%,$(OBJECTS)) $(UNITS:%=$(PACKAGE)/src/%)
endif

$(BUILD)/core-tests.exe: $(OBJECTS)
	$(CXX) $(FLAGS) -pthread $^ $(LIBS) -o $@

$(BUILD)/roofline.exe: $(BUILD)/bench/roofline.o $(filter-out $(BUILD)/tests/%,$(OBJECTS))
	$(CXX) $(FLAGS) -pthread $^ $(LIBS) -o $@

FAMILIES := $(BUILD)/generated/family_list.h $(BUILD)/generated/family_code.h
$(FAMILIES): $(BUILD)/generated/family_%.h: $(wildcard inst/kernels/families/*) inst/kernels/families inst/kernels/links.cl
	@mkdir -p $(@D)
	sh tools/configure/families.sh $* >$@

$(BUILD)/%.o: %.cpp | $(FAMILIES)
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(FLAGS) $(WARNINGS) $(INCLUDES) -pthread -MMD -MP -c $< -o $@

# It depends on its folder, so that a new file is noticed.
$(BUILD)/%.joined.o: % | $(FAMILIES)
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(filter $(wildcard $*/*.cpp),$(JOINED)) >$(@:.o=.cpp)
	$(CXX) -std=gnu++17 $(FLAGS) $(WARNINGS) $(INCLUDES) -I. -pthread -MMD -MP -c $(@:.o=.cpp) -o $@

-include $(OBJECTS:.o=.d) $(BUILD)/bench/roofline.d
