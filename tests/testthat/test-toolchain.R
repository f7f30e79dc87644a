test_that("a healthy machine passes every link, and no GPU is a note", {
  skip_without_icds()
  local_machine(list())
  printed <- capture.output(report <- check_gpu_toolchain())
  expect_named(report, c("check", "status", "detail", "remedy"))
  expect_setequal(report$status, c("ok", "note"))
  passed <- c(
    "R",
    "C++ compiler",
    "Build",
    "OpenCL loader",
    "Device 1",
    paste(c("Kernel build", "Self-test", "Timing"), "on device 1"),
    "BLAS"
  )
  expect_identical(
    intersect(passed, report$check[report$status == "ok"]),
    passed
  )
  expect_identical(row_of(report, "GPU")$status, "note")
  expect_identical(
    tail(printed, 1),
    "Fits will run on the CPU. No checks failed."
  )
})

test_that("missing drivers are named, and `quiet` prints nothing", {
  skip_without_icds()
  withr::local_envvar(OCL_ICD_VENDORS = local_vendors())
  expect_silent(report <- check_gpu_toolchain(quiet = TRUE))
  expect_match(row_of(report, "ICD")$detail, "holds no .icd file")
  expect_match(row_of(report, "Environment")$remedy, "fix = TRUE")

  withr::local_envvar(OCL_ICD_VENDORS = "pocl.icd")
  expect_match(check_icds()$detail, "picks only pocl.icd")

  withr::local_envvar(OCL_ICD_VENDORS = tempfile())
  expect_match(check_icds()$detail, "is not a folder")

  vendors <- local_vendors(blank = "", gone = "lib{gone}.so")
  withr::local_envvar(OCL_ICD_VENDORS = vendors)
  report <- check_icds()
  expect_identical(report$status, c("fail", "fail"))
  expect_match(report$detail[[1]], "names no library")
  expect_match(report$detail[[2]], "lib{gone}.so: cannot open", fixed = TRUE)
  expect_match(report$remedy[[2]], file.path(vendors, "gone.icd"), fixed = TRUE)
})

test_that("a driver that crashes or hangs is reported, and R lives", {
  skip_without_icds()
  withr::local_options(bayesgpu.probe_seconds = 8)
  local_state("skipped_icds", NULL)
  withr::local_envvar(
    OCL_ICD_VENDORS = local_vendors(
      crash = local_driver("abort()"),
      hang = local_driver("for (;;) pause()")
    )
  )
  expect_output(report <- check_gpu_toolchain(), "run on the CPU. 2 checks")
  expect_match(row_of(report, "ICD crash.icd")$detail, "it crashed")
  expect_match(row_of(report, "ICD hang.icd")$detail, "no answer in 8 s")
  expect_match(row_of(report, "ICD hang.icd")$remedy, "fits leave it out")
})

test_that("under WSL, nobody is told to install a Linux driver", {
  local_machine(list(
    "proc/sys/kernel/osrelease" = "5.15.167.4-microsoft-standard-WSL2"
  ))
  local_replacement("nvidia_smi", \(fields) list("GeForce RTX 3060"))
  found <- check_cards(pci_cards(), device_table(NULL))
  expect_match(found$detail, "RTX 3060 .* no OpenCL under WSL")
  for (remedy in c(found$remedy, install_driver_remedy())) {
    expect_match(remedy, "run R on Windows itself. Do not install")
  }
})

test_that("`fix = TRUE` unsets only the settings that hide everything", {
  skip_without_icds()
  withr::local_envvar(
    OCL_ICD_VENDORS = local_vendors(),
    CUDA_VISIBLE_DEVICES = "1"
  )
  expect_identical(check_settings_hiding(FALSE)$status, "note")
  expect_true(nzchar(Sys.getenv("OCL_ICD_VENDORS")))
  repair <- check_settings_hiding(TRUE)
  expect_match(repair$detail, "OCL_ICD_VENDORS.*now unset")
  expect_identical(Sys.getenv("OCL_ICD_VENDORS", NA), NA_character_)
  expect_identical(Sys.getenv("CUDA_VISIBLE_DEVICES"), "1")
})

test_that("a kernel that does not build fails with the compiler's log", {
  skip_without_icds()
  library <- file.path(withr::local_tempdir(), "a library")
  dir.create(library)
  file.copy(system.file(package = "bayesgpu"), library, recursive = TRUE)
  cat(
    "no_such_type x;\n",
    file = file.path(library, "bayesgpu/kernels/total.cl"),
    append = TRUE
  )
  report <- in_new_process(
    function(library) {
      loadNamespace("bayesgpu", c(library, .libPaths()))
      bayesgpu::check_gpu_toolchain(quiet = TRUE)
    },
    list(library)
  )
  build <- row_of(report, "Kernel build on device 1")
  expect_identical(build$status, "fail")
  expect_match(build$detail, "total.cl:[0-9]+.*no_such_type")
})

test_that("a card that is present but unusable is named, with the cause", {
  skip_without_icds()
  slot <- "sys/bus/pci/devices/0000:01:00.0"
  root <- local_machine(setNames(
    list("0x030200", "0x10de", "0x020000", "0x8086"),
    paste0(
      rep(c(slot, "sys/bus/pci/devices/0000:02:00.0"), each = 2),
      c("/class", "/vendor")
    )
  ))
  found <- function() check_cards(pci_cards(), device_table(NULL))
  expect_identical(found()$status, "fail")
  expect_match(
    found()$detail,
    "NVIDIA GPU at 0000:01:00.0 is present but unusable"
  )
  expect_match(found()$detail, "kernel driver is not bound")

  file.symlink("../drivers/nvidia", file.path(root, slot, "driver"))
  expect_match(found()$detail, "no device file")
  dir.create(file.path(root, "dev"))
  file.create(file.path(root, "dev", "nvidia0"))
  withr::local_envvar(CUDA_VISIBLE_DEVICES = "-1")
  expect_match(found()$detail, "CUDA_VISIBLE_DEVICES hides it")
  withr::local_envvar(CUDA_VISIBLE_DEVICES = NA)
  expect_match(found()$detail, "no OpenCL driver")
  expect_null(check_cards(
    pci_cards(),
    data.frame(type = "gpu", vendor = "NVIDIA Corporation")
  ))

  # Root may open any file, so the refusal is made up too.
  local_replacement("can_use_file", function(paths) FALSE)
  expect_match(found()$detail, "no permission to use .*nvidia0")
  expect_match(found()$remedy, "usermod")
})

test_that("temperatures, the driver's version and toolkits are read", {
  skip_on_os("windows")
  slot <- "sys/bus/pci/devices/0000:03:00.0"
  root <- local_machine(c(
    setNames(
      list("0x030000", "0x1002", "51000"),
      file.path(slot, c("class", "vendor", "hwmon/hwmon2/temp1_input"))
    ),
    "usr/local/cuda-9.2/x" = "",
    "usr/local/cuda-12.10/x" = "",
    "bin/nvidia-smi" = list(c(
      "#!/bin/sh",
      "case $1 in *driver*) echo 470.57 ;; *=name) echo Tesla K80 ;;",
      "*) echo 'Tesla K80, 92' ;; esac"
    ))
  ))
  Sys.chmod(file.path(root, "bin/nvidia-smi"), "755")
  withr::local_path(file.path(root, "bin"))
  unlisted <- check_cards(pci_cards()[0, ], device_table(NULL))
  expect_match(unlisted$detail, "Tesla K80 is present but unusable")
  heat <- check_temperature(pci_cards())
  expect_identical(
    heat$detail,
    c(
      "Tesla K80 is at 92 degrees C",
      "0000:03:00.0 is at 51 degrees C"
    )
  )
  expect_identical(heat$status, c("fail", "ok"))
  expect_match(
    check_driver(device_table(NULL))$detail,
    "NVIDIA 470.57; CUDA toolkit in .*cuda-12.10, .*cuda-9.2 .only the driver"
  )
})

test_that("a CPU-only build and a missing compiler come with their remedies", {
  build <- check_build(list(
    Compiler = "g++",
    Problem = "why",
    Remedy = "do it."
  ))
  expect_identical(build$status, "note")
  expect_identical(build$remedy, "For a GPU, do it.")
  local_replacement("run_program", function(program, arguments) NULL)
  expect_identical(check_compiler()$remedy, compiler_remedy())
  expect_identical(rtools_needed(R_system_version("4.2.2")), "Rtools42")
  expect_identical(rtools_needed(R_system_version("4.6.0")), "Rtools45")
})
