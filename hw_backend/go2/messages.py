"""The Go2's DDS types, as its own software declares them."""

from typing import Any

from cyclonedds.idl import annotations, make_idl_struct
from cyclonedds.idl.types import array, float32, int16, int32, int64, sequence, uint16, uint32

from visloco.runtime.bus.dds import byte


def _struct(package: str, name: str, /, **fields: Any) -> Any:
    return annotations.final(make_idl_struct(name, f"unitree_{package}.msg.dds_.{name}_", fields))


_LOW_LEVEL_HEADER = {
    "head": array[byte, 2],
    "level_flag": byte,
    "frame_reserve": byte,
    "sn": array[uint32, 2],
    "version": array[uint32, 2],
    "bandwidth": uint16,
}

MotorCmd = _struct(
    "go",
    "MotorCmd",
    mode=byte,
    q=float32,
    dq=float32,
    tau=float32,
    kp=float32,
    kd=float32,
    reserve=array[uint32, 3],
)
BmsCmd = _struct("go", "BmsCmd", off=byte, reserve=array[byte, 3])
LowCmd = _struct(
    "go",
    "LowCmd",
    **_LOW_LEVEL_HEADER,
    motor_cmd=array[MotorCmd, 20],
    bms_cmd=BmsCmd,
    wireless_remote=array[byte, 40],
    led=array[byte, 12],
    fan=array[byte, 2],
    gpio=byte,
    reserve=uint32,
    crc=uint32,
)

IMUState = _struct(
    "go",
    "IMUState",
    quaternion=array[float32, 4],
    gyroscope=array[float32, 3],
    accelerometer=array[float32, 3],
    rpy=array[float32, 3],
    temperature=byte,
)
MotorState = _struct(
    "go",
    "MotorState",
    mode=byte,
    q=float32,
    dq=float32,
    ddq=float32,
    tau_est=float32,
    q_raw=float32,
    dq_raw=float32,
    ddq_raw=float32,
    temperature=byte,
    lost=uint32,
    reserve=array[uint32, 2],
)
BmsState = _struct(
    "go",
    "BmsState",
    version_high=byte,
    version_low=byte,
    status=byte,
    soc=byte,
    current=int32,
    cycle=uint16,
    bq_ntc=array[byte, 2],
    mcu_ntc=array[byte, 2],
    cell_vol=array[uint16, 15],
)
LowState = _struct(
    "go",
    "LowState",
    **_LOW_LEVEL_HEADER,
    imu_state=IMUState,
    motor_state=array[MotorState, 20],
    bms_state=BmsState,
    foot_force=array[int16, 4],
    foot_force_est=array[int16, 4],
    tick=uint32,
    wireless_remote=array[byte, 40],
    bit_flag=byte,
    adc_reel=float32,
    temperature_ntc1=byte,
    temperature_ntc2=byte,
    power_v=float32,
    power_a=float32,
    fan_frequency=array[uint16, 4],
    reserve=uint32,
    crc=uint32,
)

RequestIdentity = _struct("api", "RequestIdentity", id=int64, api_id=int64)
RequestLease = _struct("api", "RequestLease", id=int64)
RequestPolicy = _struct("api", "RequestPolicy", priority=int32, noreply=bool)
RequestHeader = _struct(
    "api", "RequestHeader", identity=RequestIdentity, lease=RequestLease, policy=RequestPolicy
)
Request = _struct("api", "Request", header=RequestHeader, parameter=str, binary=sequence[byte])

ResponseStatus = _struct("api", "ResponseStatus", code=int32)
ResponseHeader = _struct("api", "ResponseHeader", identity=RequestIdentity, status=ResponseStatus)
Response = _struct("api", "Response", header=ResponseHeader, data=str, binary=sequence[byte])
